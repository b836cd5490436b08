"""The preview server: one export and its page, at a secret address."""

import select
import ssl
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn, Self

from ..errors import UserError
from ..progress import Reporter
from ..settings import PreviewSettings
from .access import new_token
from .export import WatchedExport
from .listener import Listener, Site
from .network import lan_address, tls_context
from .page import page_files
from .three import VENDOR

LOOPBACK = "127.0.0.1"


class PreviewServer:
    """Listens from the moment it is made, and answers while `serve` runs.

    url      the address to show: HTTPS on the local network if that was asked for, otherwise `usb_url`
    usb_url  plain HTTP on loopback, for this computer's browser and for a headset once `port` is forwarded
    port     the port of `usb_url`

    `address` replaces this computer's own address on the network, and `vendor` the bundled three.js.
    """

    def __init__(
        self,
        export: Path,
        settings: PreviewSettings,
        certificate_folder: Path,
        *,
        address: str | None = None,
        vendor: Path = VENDOR,
    ) -> None:
        site = Site(new_token(), WatchedExport(export), page_files(vendor, live=True))
        places: list[tuple[str, ssl.SSLContext | None]] = [(LOOPBACK, None)]
        if settings.network:
            address = address or lan_address()
            places.append((address, tls_context(address, certificate_folder)))
        with ExitStack() as stack:
            self._listeners = [
                stack.enter_context(_listen(at, settings.port, site, tls)) for at, tls in places
            ]
            self._open = stack.pop_all()
        local, shared = self._listeners[0], self._listeners[-1]
        self.url, self.usb_url, self.port = shared.url, local.url, local.port

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def serve(self, reporter: Reporter) -> NoReturn:
        """Answer until `reporter.check_cancelled`, which is called ten times a second, raises."""
        while True:
            reporter.check_cancelled()
            for listener in select.select(self._listeners, [], [], 0.1)[0]:
                listener.handle_request()


def _listen(address: str, port: int, site: Site, tls: ssl.SSLContext | None) -> Listener:
    with suppress(OSError):
        return Listener(address, port, site, tls)
    try:
        return Listener(address, 0, site, tls)
    except OSError as error:
        raise UserError(
            f"The preview cannot listen on {address}: {error.strerror or error}.",
            "Check that this computer is on the network, and that its firewall allows Blender.",
        ) from error
