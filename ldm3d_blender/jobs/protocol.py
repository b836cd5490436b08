"""A job is a folder: a request, the events that answer it, a cancel flag and a log.

Files, not pipes, because Windows pipes cannot be polled and Blender does not support lingering threads.
"""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_type_hints

from ..progress import Unit
from . import requests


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
    """`facts` are labelled lines for the user; bulky results are files that the request named."""

    facts: dict[str, str] = field(default_factory=dict)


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

_EVENTS = {kind.__name__: kind for kind in get_args(Event)}


class UnknownRequest(Exception):
    """The worker's code is not its owner's: it lacks this kind of request, or one of its fields."""


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = path / "log.txt"
        self.cancel_flag = path / "cancel"
        self._request = path / "request.json"
        self._events = path / "events.jsonl"
        self._bytes_read = 0

    def write_request(self, request: requests.Request) -> None:
        self._request.write_text(
            _encode(f"{request.subject}.{type(request).__name__}", request), encoding="ascii"
        )
        self._events.touch()

    def read_request(self) -> requests.Request:
        kind, values = json.loads(self._request.read_bytes())
        module, _, name = kind.partition(".")
        try:
            request: requests.Request = _decode(
                getattr(import_module(f"{requests.__name__}.{module}"), name), values
            )
        except (ModuleNotFoundError, AttributeError, KeyError, TypeError) as error:
            raise UnknownRequest(kind) from error
        return request

    def append(self, event: Event) -> None:
        with self._events.open("a", encoding="ascii") as events:
            events.write(_encode(type(event).__name__, event) + "\n")

    def new_events(self) -> list[Event]:
        with self._events.open("rb") as events:
            events.seek(self._bytes_read)
            # What follows the last newline is still being written.
            *lines, _ = events.read().split(b"\n")
        self._bytes_read += sum(len(line) + 1 for line in lines)
        return [_decode(_EVENTS[kind], values) for kind, values in map(json.loads, lines)]


def _encode(kind: str, message: requests.Request | Event) -> str:
    # A warm worker stays in the folder where it was started, wherever its owner has gone since.
    return json.dumps([kind, asdict(message)], default=lambda path: str(path.absolute()))


def _decode(kind: Any, value: Any) -> Any:
    """Rebuild `value` as the annotation `kind`: dataclasses, paths and their optional forms."""
    if value is None:
        return None
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _decode(hints[name], item) for name, item in value.items()})
    return Path(value) if kind is Path else value
