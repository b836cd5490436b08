"""Temporary folders. Each is locked while in use, so that a later process can sweep up after a killed one."""

import atexit
import contextlib
import functools
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import SCRATCH_LOCK, temporary_folder_error, write_error
from .locks import is_free, try_lock

PREFIX = "ldm3d-"
KEPT_SECONDS = 7 * 24 * 3600


class Scratch:
    """A new, empty folder at `path`. Raises UserError if there is no room for one."""

    def __init__(self, kind: str = "") -> None:
        with contextlib.ExitStack() as on_failure:
            try:
                _sweep(Path(tempfile.gettempdir()))
                self._root = Path(tempfile.mkdtemp(prefix=PREFIX + (kind and f"{kind}-")))
                on_failure.callback(shutil.rmtree, self._root, ignore_errors=True)
                self._lock = on_failure.enter_context((self._root / SCRATCH_LOCK).open("xb", buffering=0))
                if try_lock(self._lock):
                    self._lock.write(b"locked")
                self.path = self._root / "files"
                self.path.mkdir()
            except OSError as error:
                raise temporary_folder_error(error, Path(tempfile.tempdir or "")) from error
            on_failure.pop_all()

    def delete(self) -> None:
        self._lock.close()
        with contextlib.suppress(OSError):
            _delete(self._root)

    def keep(self) -> None:
        """Leave the folder for the user to read. It is swept a week later."""
        self._lock.truncate(0)
        self._lock.close()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for files on their way to or from a job."""
    scratch = Scratch()
    try:
        yield scratch.path
    except OSError as error:
        raise write_error(error, error.filename or scratch.path) from error
    finally:
        scratch.delete()


def lasting_folder(kind: str) -> Path:
    """A new temporary folder that stays until this process ends."""
    scratch = Scratch(kind)
    atexit.register(scratch.delete)
    return scratch.path


@functools.cache
def _sweep(temporary: Path) -> None:
    """Once for each process, as a temporary folder can hold very many files."""
    for root in temporary.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):
            if not root.is_symlink() and _is_abandoned(root / SCRATCH_LOCK):
                _delete(root)


def _is_abandoned(lock: Path) -> bool:
    """The lock file proves that a folder is ours. It has content only if its owner holds it for life."""
    status = lock.stat()
    return is_free(lock) if status.st_size else status.st_mtime < time.time() - KEPT_SECONDS


def _delete(root: Path) -> None:
    # The lock goes last: on Windows a dying worker may still hold a file, and the next sweep must try again.
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(root / "files")
    shutil.rmtree(root)
