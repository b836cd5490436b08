"""Putting back the Pillow that Blender installed for us.

A second Blender that loads factory settings deletes every extension's wheels, even under an open window.
"""

import functools
import importlib
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

BUNDLED_WHEELS = Path(__file__).parents[1] / "wheels"


def restore() -> None:
    """Cheap enough to call while drawing. Outside the extension it does nothing."""
    if not (found := _wheel_and_folder()) or (found[1] / "PIL" / "Image.py").exists():
        return
    with suppress(OSError), zipfile.ZipFile(found[0]) as wheel:
        # Windows keeps the libraries that are in use.
        wheel.extractall(found[1], [name for name in wheel.namelist() if not (found[1] / name).exists()])
    importlib.invalidate_caches()


@functools.cache
def _wheel_and_folder() -> tuple[Path, Path] | None:
    wheels = BUNDLED_WHEELS.glob(f"pillow-*-cp3{sys.version_info.minor}-*.whl")
    folders = (Path(each) for each in sys.path if Path(each).match("extensions/.local/lib/*/site-packages"))
    return next(zip(wheels, folders, strict=False), None)
