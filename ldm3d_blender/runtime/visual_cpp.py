"""Microsoft's C++ runtime, which torch and OpenImageIO need and a clean Windows lacks.

Blender keeps a copy in `blender.crt`, where only blender.exe finds it. Blender 4's msvcp140.dll is also so
old that both libraries crash with it, so the Windows zip has a newer one.

Set-up runs this file by its path, so it imports nothing of ours.
"""

import ctypes
import os
import struct
import sys
from pathlib import Path

LIBRARY = "msvcp140.dll"
BUNDLED = Path(__file__).parents[1] / "libraries" / "visual_cpp"
# Code from later compilers leaves a std::mutex for the library to set up, which earlier ones do not.
OLDEST = 14, 40
# VS_FIXEDFILEINFO's signature.
_VERSION_MARK = struct.pack("<I", 0xFEEF04BD)


def system_folder() -> Path:
    return Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")


def blenders_folder() -> Path | None:
    """If this Python is Blender's on Windows, or an environment made from it."""
    folders = (parent / "blender.crt" for parent in Path(sys.base_prefix).parents)
    return next(filter(Path.is_dir, folders), None)


def newest() -> Path | None:
    """The best copy of LIBRARY at hand, unless all are too old."""
    folders = system_folder(), Path(sys.base_prefix), blenders_folder(), BUNDLED
    best = max((folder / LIBRARY for folder in folders if folder), key=_version)
    return best if _version(best) >= OLDEST else None


def load() -> None:
    """Call before importing any library. Windows then gives them all the copy that is already loaded."""
    if sys.platform == "win32" and (library := newest()):
        # The folder would come before the system's, so it is added only where that has nothing.
        if (blenders := blenders_folder()) and not (system_folder() / "msvcp140_atomic_wait.dll").exists():
            os.add_dll_directory(str(blenders))
        ctypes.CDLL(str(library))


def _version(library: Path) -> tuple[int, int]:
    try:
        minor, major = struct.unpack_from("<2H", library.read_bytes().rsplit(_VERSION_MARK, 1)[1], 4)
    except (OSError, IndexError):
        return 0, 0
    return major, minor
