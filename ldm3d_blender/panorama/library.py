"""The history: every panorama made on this machine, as folders whose names sort by age."""

import re
import secrets
from datetime import UTC, datetime
from pathlib import Path


def slug(text: str, length: int = 40) -> str:
    """A piece of a file name that is safe on every system: letters and digits of any script, and hyphens."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:length].strip("-") or "panorama"


def safe_name(name: str) -> str:
    """`name`, which may come from someone else's file, as one harmless part of a path."""
    return re.sub(r"[^\w-]", "_", name)[:80] or "panorama"


def location(data_folder: Path) -> Path:
    return data_folder / "panoramas"


def new_name(title: str) -> str:
    """A folder name that nothing has yet, and that sorts after every earlier one."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}{now.microsecond // 1000:03d}-{slug(title)}-{secrets.token_hex(2)}"


def folders(data_folder: Path) -> list[Path]:
    """Newest first. Nothing is opened, so this stays quick and a damaged entry is listed like any other."""
    return sorted((path for path in location(data_folder).glob("[!.]*") if path.is_dir()), reverse=True)
