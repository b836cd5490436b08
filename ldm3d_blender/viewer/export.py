"""Reading the exported GLB, and noticing when it is replaced."""

import struct
import threading
from contextlib import suppress
from pathlib import Path

from ..errors import UserError

LARGEST = 2**30
HEADER = struct.Struct("<4sII")
REMEDY = "Export the world as a .glb file, and choose that."


def read_glb(path: Path) -> bytes:
    """The bytes of a whole binary glTF 2 file of at most 1 GiB."""
    try:
        with path.open("rb") as file:
            header = file.read(HEADER.size)
            magic, version, length = HEADER.unpack(header.ljust(HEADER.size, b"\0"))
            if (magic, version) != (b"glTF", 2) or length <= HEADER.size:
                raise UserError(f"{path} is not a GLB file.", REMEDY)
            if length > LARGEST:
                raise UserError(f"{path} is over 1 GiB, too large for a browser.", "Export a lighter scene.")
            content = header + file.read(length - HEADER.size)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.", REMEDY) from error
    if len(content) < length:
        raise UserError(f"{path} is cut short.", "Export it again.")
    return content


class WatchedExport:
    """The newest whole version of a GLB. It is held in memory, as Windows cannot replace an open file."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lock = threading.Lock()
        self._version, self._content = self._stamp(), read_glb(path)

    def current(self) -> tuple[str, bytes]:
        """A word that changes with the file, and its bytes. A missing or half-written file is no change."""
        with self._lock:
            if (stamp := self._stamp()) != self._version:
                with suppress(UserError):
                    self._version, self._content = stamp, read_glb(self._path)
            return self._version, self._content

    def _stamp(self) -> str:
        try:
            status = self._path.stat()
        except OSError:
            return ""
        return f"{status.st_mtime_ns:x}-{status.st_size:x}-{status.st_ino:x}"
