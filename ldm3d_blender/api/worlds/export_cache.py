"""The meshes, JPEGs and bakes of this process's earlier exports, named by all that they were made from."""

import functools
import hashlib
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from ...files.scratch import lasting_folder

# Room for a tour of twenty 8K stops.
_MOST_BYTES = 2**30


def place_for(suffix: str, *sources: object) -> Path:
    """Where the result of `sources` is, or is to go. Bytes count by their content, the rest by `repr`."""
    marks = [(len(each), zlib.crc32(each)) if isinstance(each, bytes) else each for each in sources]
    path = _folder() / (hashlib.sha256(repr(marks).encode()).hexdigest()[:16] + suffix)
    are_kept([path])
    return path


def are_kept(paths: Iterable[Path]) -> bool:
    """Whether all are still there. Asking counts as a use."""
    try:
        for path in paths:
            os.utime(path)
    except FileNotFoundError:
        return False
    return True


def trim() -> None:
    """Forget what was used longest ago."""
    total = 0
    for path in sorted(_folder().glob("[!.]*"), key=lambda each: -each.stat().st_mtime):
        if (total := total + path.stat().st_size) > _MOST_BYTES:
            path.unlink()


@functools.cache
def _folder() -> Path:
    return lasting_folder("exports")
