"""The files that make up the WebXR page, for the preview server and for a static host."""

import hashlib
import json
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template

from ..errors import UserError, write_error
from ..files import staged
from . import sharing
from .three import VENDOR, integrity, three_files
from .tour import TOUR_INDEX, read_tour

STATIC = Path(__file__).parent / "static"
INDEX = "index.html"
# Lists what was written, with hashes, so that the next export can tell its own files from the artist's.
RECEIPT = ".ldm3d-web.json"
IMPORT_MAP = json.dumps(
    {"imports": {"three": "./three/build/three.module.js", "three/addons/": "./three/examples/jsm/"}}
)


def page_files(vendor: Path, live: bool, head: str = "") -> dict[str, bytes]:
    """Everything but the tour, by relative address. A `live` page watches the tour for changes."""
    ours = (path for path in STATIC.rglob("*") if path.suffix in (".js", ".css"))
    files = {path.relative_to(STATIC).as_posix(): path.read_bytes() for path in ours}
    files |= {f"three/{name}": content for name, content in three_files(vendor).items()}
    index = Template((STATIC / INDEX).read_text(encoding="utf-8")).substitute(
        import_map=IMPORT_MAP,
        import_map_hash=integrity(IMPORT_MAP.encode(), "sha256"),
        live=json.dumps(live),
        head=head or sharing.head({}),
    )
    return files | {INDEX: index.encode()}


def write_web_folder(glb: Path, folder: Path, vendor: Path = VENDOR) -> None:
    """Write the page and the tour for any static host, or update a folder that was written so before."""
    tour = read_tour(glb, for_web=True)
    about = tour.index["about"]
    files = {TOUR_INDEX: tour.index_bytes(), sharing.EMBED_FILE: sharing.embed_snippet(about).encode()}
    files |= tour.glbs | tour.pictures
    head = sharing.head(about, sharing.SHARE_FILE in tour.pictures)
    for stop in tour.index["stops"]:
        if stop["id"] == tour.index["start"] and "poster" in stop:
            head += f'\n    <link rel="preload" as="image" href="{stop["poster"]}" />'
    files |= page_files(vendor, live=False, head=head)
    receipt = {name: _digest(content) for name, content in files.items()}
    files = {RECEIPT: json.dumps(receipt, indent=2).encode()} | files
    try:
        if folder.exists():
            written = _read_receipt(folder)
            _refuse_artists_files(folder, written, receipt)
            _update(folder, files)
            _delete_outdated(folder, {name: written[name] for name in written.keys() - receipt}, keep=glb)
        else:
            with staged(folder) as partial:
                _update(partial, files)
    except OSError as error:
        raise write_error(error, folder) from error


def _update(folder: Path, files: dict[str, bytes]) -> None:
    """Every file is written before the first is put in place, and the first listed is put in place last."""
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(staged(folder / name)).write_bytes(content)


def _delete_outdated(folder: Path, outdated: dict[str, str], keep: Path) -> None:
    """A stop that the artist took out must not stay published. A file that they changed is theirs."""
    for name, digest in outdated.items():
        path = (folder / name).resolve()
        with suppress(FileNotFoundError):
            is_ours = path.is_relative_to(folder.resolve()) and path != keep.resolve()
            if is_ours and _digest(path.read_bytes()) == digest:
                path.unlink()


def _refuse_artists_files(folder: Path, written: dict[str, str], wanted: dict[str, str]) -> None:
    # Hidden files, such as Git's and the Finder's, do not make a folder one that is in use.
    if not written and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} already holds other files.", "Choose a new or empty folder.")
    for name, digest in wanted.items():
        path = folder / name
        if path.exists() and _digest(path.read_bytes()) not in (digest, written.get(name)):
            raise UserError(
                f"{path} has been changed since it was exported.", "Move it away, or choose another folder."
            )


def _read_receipt(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECEIPT).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
