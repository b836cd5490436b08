"""The limit on each device's open connections."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PER_DEVICE = 32
Address = tuple[str, int]


class Connections:
    """A connection over the limit displaces an older one, so that idle ones cannot lock a visitor out.

    A headset on USB and every program on this computer count as one device.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Oldest first.
        self._open: dict[Address, socket.socket] = {}
        self._busy: set[Address] = set()

    @contextmanager
    def admitted(self, client: Address, connection: socket.socket) -> Iterator[None]:
        # A duplicate, because TLS takes the original over.
        with connection.dup() as handle:
            with self._lock:
                others = [address for address in self._open if address[0] == client[0]]
                if len(others) >= PER_DEVICE:
                    oldest = next((address for address in others if address not in self._busy), others[0])
                    with suppress(OSError):
                        self._open.pop(oldest).shutdown(socket.SHUT_RDWR)
                self._open[client] = handle
            try:
                yield
            finally:
                with self._lock:
                    self._open.pop(client, None)
                    self._busy.discard(client)

    def mark_busy(self, client: Address) -> None:
        """It is being sent a file, and is displaced only if all the others are too."""
        with self._lock:
            self._busy.add(client)
