"""Noticing when the exported GLB is replaced."""

import threading
from pathlib import Path

from ..errors import UserError
from .tour import Tour, read_tour

OUT_OF_DATE = "What you see is out of date. Export again."


class WatchedExport:
    """The newest whole version of a GLB. It is held in memory, as Windows cannot replace an open file."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lock = threading.Lock()
        self._problem: str | None = None
        self._read_at, self._tour = self._stamp(), read_tour(path)

    def current(self) -> tuple[Tour, str | None]:
        """The last tour that could be read and, if the file now holds none, what to tell the visitor."""
        with self._lock:
            stamp = self._stamp()
            if stamp is None:
                return self._tour, f"{self._path.name} has been deleted or moved. {OUT_OF_DATE}"
            if stamp != self._read_at:
                try:
                    self._tour, self._problem = read_tour(self._path), None
                except UserError as error:
                    # The folder's name is not the visitor's business.
                    self._problem = f"{error.message.replace(str(self._path), self._path.name)} {OUT_OF_DATE}"
                    # Windows refuses to read a file while it is written, and its stamp may not change after.
                    stamp = None if isinstance(error.__cause__, OSError) else stamp
                self._read_at = stamp
            return self._tour, self._problem

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino
