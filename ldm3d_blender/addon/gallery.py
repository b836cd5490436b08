"""Which part of the history the panel shows. Only the entries on that page are ever opened."""

import functools
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..panorama import library, store
from ..panorama.record import Record
from .preferences import machine

PAGE_SIZE = 6


@dataclass
class View:
    page: int = 0
    chosen: str = ""


view = View()


def folders() -> list[Path]:
    """Raises UserError if the history cannot be read."""
    data_folder = machine().data_path
    try:
        changed = library.location(data_folder).stat().st_mtime_ns
    except OSError:
        return library.folders(data_folder)
    return _listing(data_folder, changed)


@functools.lru_cache(maxsize=1)
def _listing(data_folder: Path, changed: int) -> list[Path]:
    return library.folders(data_folder)


def page_count() -> int:
    return max(-(-len(folders()) // PAGE_SIZE), 1)


def turn(pages: int) -> None:
    view.page = min(max(view.page + pages, 0), page_count() - 1)


def page() -> list[Path]:
    turn(0)
    return folders()[view.page * PAGE_SIZE :][:PAGE_SIZE]


def chosen() -> Path | None:
    """The entry that the artist picked, if it is on this page; else the page's first."""
    shown = page()
    return next((folder for folder in shown if folder.name == view.chosen), shown[0] if shown else None)


def entry(name: str) -> Path:
    """The entry called `name`, or with no name the chosen one."""
    if folder := next((each for each in folders() if each.name == name), None) if name else chosen():
        return folder
    raise UserError("That panorama is not in the history.", "Pick one under Generate > History.")


def record(folder: Path) -> Record | None:
    """None for a damaged entry."""
    try:
        return store.read_record(folder)
    except UserError:
        return None
