"""File locks, which the system frees when their holder dies."""

import functools
import hashlib
import os
import platform
import sys
import uuid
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


def sign(file: IO[bytes]) -> bytes:
    """Lock a newly opened file, and return what to write at its start for `is_orphaned`."""
    return _machine() if try_lock(file) else b"unlocked"


def is_orphaned(path: Path) -> bool:
    """Whether the process that signed `path` is surely dead. A lock proves that only on its own machine."""
    try:
        return path.read_bytes().startswith(_machine()) and is_free(path)
    except OSError:
        return False


@functools.cache
def _machine() -> bytes:
    """Cloned machines may share a host name, but not a network address."""
    return hashlib.sha256(ascii((platform.node(), uuid.getnode())).encode()).hexdigest()[:16].encode()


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
