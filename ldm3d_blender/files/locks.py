"""File locks, which the system frees when their holder dies."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        # Locked bytes cannot be read by others, so this one lies far past the content.
        os.lseek(descriptor, 2**30, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def try_lock(file: IO[bytes]) -> bool:
    """Lock a newly opened file until it is closed. False if it is held, or its drive has no locks."""
    try:
        _lock(file.fileno())
    except OSError:
        return False
    return True


def is_free(path: Path) -> bool:
    """Whether no living process holds the lock of `try_lock` on `path`."""
    with path.open("r+b", buffering=0) as file:
        return try_lock(file)


@contextmanager
def locked(path: Path, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Wait for the lock file `path`, and hold it. For workers only: Blender has no filelock."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, preserve_lock_file=True)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            while_waiting()
    try:
        yield
    finally:
        lock.release()
