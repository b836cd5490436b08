"""The history: every panorama made on this machine, as folders whose names sort by age."""

import os
import re
import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path

from ..errors import UserError
from ..files import staged
from ..files.names import is_device_name


def slug(text: str, length: int = 40) -> str:
    """A piece of a file name that is safe on every system: letters and digits of any script, and hyphens."""
    return _usable("-".join(re.findall(r"[^\W_]+", text.lower()))[:length].strip("-"))


def safe_name(name: str) -> str:
    """`name`, which may come from someone else's file, as one harmless part of a path."""
    return _usable(re.sub(r"[^\w-]", "_", name)[:80])


def _usable(name: str) -> str:
    return f"{name}_" if is_device_name(name) else name or "panorama"


def location(data_folder: Path) -> Path:
    return data_folder / "panoramas"


def new_name(title: str) -> str:
    """A folder name that nothing has yet, and that sorts after every earlier one."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}{now.microsecond // 1000:03d}-{slug(title)}-{secrets.token_hex(2)}"


def folders(data_folder: Path) -> list[Path]:
    """Newest first. Nothing is opened, so this stays quick and a damaged entry is listed like any other."""
    history = location(data_folder)
    try:
        with os.scandir(history) as entries:
            names = [each.name for each in entries if each.is_dir() and not each.name.startswith(".")]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UserError(
            f"Cannot read the history in {history}: {error.strerror}.",
            "Check its permissions, or choose another data folder.",
        ) from error
    return [history / name for name in sorted(names, reverse=True)]


def keep(data_folder: Path, panorama: Path) -> Path:
    """Copy the panorama folder into the history, and return the copy."""
    kept = location(data_folder) / new_name(panorama.name)
    with staged(kept) as partial:
        shutil.copytree(panorama, partial)
    return kept
