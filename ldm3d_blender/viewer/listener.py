"""One listening socket, and the answers that it gives."""

from __future__ import annotations

import io
import shutil
import socket
import socketserver
import ssl
import sys
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import PurePosixPath
from typing import Any

from .access import Gate
from .connections import Connections
from .export import WatchedExport
from .page import INDEX
from .tour import TOUR_INDEX

PATIENCE_SECONDS = 20
TLS_HELLO = b"\x16"
# Not the mimetypes module: on Windows it asks the registry, which often calls JavaScript plain text.
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".glb": "model/gltf-binary",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
    "": "text/plain; charset=utf-8",
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REFUSALS = {
    HTTPStatus.NOT_FOUND: b"No preview has this address. Check it against the one that Blender shows.",
    HTTPStatus.TOO_MANY_REQUESTS: b"Too many wrong addresses. Try again in a minute.",
}


@dataclass(frozen=True)
class Site:
    """All that is ever served. No part of a request is used as a path on the disk."""

    token: str
    export: WatchedExport
    files: dict[str, bytes]


class Listener(socketserver.ThreadingTCPServer):
    """Not http.server's own class, which looks its address up in the DNS."""

    daemon_threads = True
    request_queue_size = 64
    # Elsewhere this option also lets a port be taken from another program.
    allow_reuse_address = sys.platform == "linux"

    def __init__(self, address: str, port: int, site: Site, tls: ssl.SSLContext | None) -> None:
        super().__init__((address, port), _Handler)
        self.site, self.tls, self.gate = site, tls, Gate(site.token)
        self.port: int = self.socket.getsockname()[1]
        self.host_names = {address} if tls else {address, "localhost"}
        self.origin = f"{'https' if tls else 'http'}://{address}:{self.port}"
        self.url = f"{self.origin}/{site.token}/"
        # A client that hangs up before it is accepted must not leave accept() waiting.
        self.socket.setblocking(False)
        self.connections = Connections()

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Runs in the connection's own thread, so a handshake that stalls holds up nobody else."""
        # Browsers hang up whenever they like, and always at first sight of the certificate.
        with (
            suppress(OSError),
            self.connections.admitted(client_address, request),
            self._secured(request) as connection,
        ):
            _Handler(connection, client_address, self)

    def _secured(self, connection: socket.socket) -> socket.socket:
        connection.settimeout(PATIENCE_SECONDS)
        if self.tls and connection.recv(1, socket.MSG_PEEK) == TLS_HELLO:
            return self.tls.wrap_socket(connection, server_side=True)
        return connection


class _Handler(BaseHTTPRequestHandler):
    server: Listener

    def do_GET(self) -> None:
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        # A web site whose name has been pointed at this computer still sends that name.
        if self.headers.get("Host", "").partition(":")[0].lower() not in self.server.host_names:
            self._refuse(HTTPStatus.NOT_FOUND)
        elif (verdict := self.server.gate.check(self.client_address[0], token)) != HTTPStatus.OK:
            self._refuse(verdict)
        elif self.server.tls and not isinstance(self.connection, ssl.SSLSocket):
            # An address typed without https:// arrives here.
            self._send(HTTPStatus.TEMPORARY_REDIRECT, Location=self.server.url)
        elif not slash:
            self._send(HTTPStatus.TEMPORARY_REDIRECT, Location=f"/{self.server.site.token}/")
        else:
            self._send_file(name or INDEX)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged, as every line would hold the token."""

    def version_string(self) -> str:
        return "ldm3d-blender"

    def _send_file(self, name: str) -> None:
        self.server.connections.mark_busy(self.client_address)
        site = self.server.site
        content = site.files.get(name)
        if content is None:
            tour, problem = site.export.current()
            content = (
                tour.index_bytes(problem) if name == TOUR_INDEX else (tour.glbs | tour.pictures).get(name)
            )
        if content is None:
            self._refuse(HTTPStatus.NOT_FOUND)
        else:
            self._send(HTTPStatus.OK, content, name)

    def _refuse(self, status: HTTPStatus) -> None:
        self._send(status, REFUSALS[status])

    def _send(self, status: HTTPStatus, content: bytes = b"", name: str = "", **headers: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", TYPES[PurePosixPath(name).suffix])
        self.send_header("Content-Length", str(len(content)))
        for header, value in (HEADERS | headers).items():
            self.send_header(header, value)
        self.end_headers()
        if self.command != "HEAD":
            # In pieces, so that the time limit is on a stall and not on a large world over slow Wi-Fi.
            shutil.copyfileobj(io.BytesIO(content), self.wfile)
