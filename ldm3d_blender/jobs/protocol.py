"""A job is a folder: a request, the events that answer it, a cancel flag and a log.

Files, not pipes, because Windows pipes cannot be polled and Blender does not support lingering threads.
They hold pickles, as in `multiprocessing`: the folder is private, and only a job's two ends read it.
"""

import io
import os
import pickle
import struct
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..progress import Unit
from .requests import Request

# Blender imports this package as bl_ext.<repository>.ldm3d_blender, and a worker as ldm3d_blender.
ROOT = __name__.removesuffix(".jobs.protocol")
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Progress:
    stage: str
    done: float = 0
    total: float = 0
    unit: Unit = "steps"


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Preview:
    picture: Path


@dataclass(frozen=True)
class Listening:
    url: str
    usb_url: str
    port: int
    qr_code: Path


@dataclass(frozen=True)
class Finished:
    result: Any = None


@dataclass(frozen=True)
class Failed:
    """`is_fault` marks a bug or a crash, as opposed to bad input; its log is kept."""

    message: str
    remedy: str
    is_fault: bool = False


@dataclass(frozen=True)
class Stopped:
    """The job was cancelled."""


Ending = Finished | Failed | Stopped
Event = Progress | Notice | Preview | Listening | Ending


class UnknownRequest(Exception):
    """The worker's code is not its owner's: it lacks this function, argument or class."""


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = path / "log.txt"
        self.cancel_flag = path / "cancel"
        self._request = path / "request"
        self._events = path / "events"
        self._bytes_read = 0

    def write_request(self, request: Request[Any]) -> None:
        self._request.write_bytes(_encode(request))
        self._events.touch()

    def read_request(self) -> Request[Any]:
        request: Request[Any] = _Unpickler(io.BytesIO(self._request.read_bytes())).load()
        return request

    def append(self, event: Event) -> None:
        data = _encode(event)
        with self._events.open("ab") as events:
            events.writelines([_LENGTH.pack(len(data)), data])

    def new_events(self) -> list[Event]:
        """Those that have been written whole."""
        found = []
        with self._events.open("rb") as events:
            written = os.fstat(events.fileno()).st_size
            while (start := self._bytes_read + _LENGTH.size) <= written:
                events.seek(self._bytes_read)
                (length,) = _LENGTH.unpack(events.read(_LENGTH.size))
                if start + length > written:
                    break
                found.append(_Unpickler(events).load())
                self._bytes_read = start + length
        return found


def find(name: str) -> Any:
    """The function or class with this dotted name within the package."""
    module, _, attribute = f"{ROOT}.{name}".rpartition(".")
    try:
        found = getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        found = None
    if found is None:
        raise UnknownRequest(name)
    return found


def _encode(message: Request[Any] | Event) -> bytes:
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(message)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    """Names paths and this package's classes alike for every Python, and every name of the package."""

    def persistent_id(self, obj: Any) -> tuple[str, str] | None:
        if isinstance(obj, Path):
            # A warm worker stays in the folder where it was started, wherever its owner has gone since.
            return "path", str(obj.absolute())
        if isinstance(obj, type) and obj.__module__.startswith(f"{ROOT}."):
            return "class", f"{obj.__module__.removeprefix(f'{ROOT}.')}.{obj.__name__}"
        return None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, pid: tuple[str, str]) -> Any:
        kind, text = pid
        return Path(text) if kind == "path" else find(text)
