"""Serving the preview, and leading a headset to it."""

from typing import TYPE_CHECKING, assert_never

from ..jobs.protocol import Listening
from ..jobs.requests.preview import ForwardOverUsb, Serve
from ..viewer.adb import forward
from ..viewer.qr import write_qr
from ..viewer.server import PreviewServer
from .reporter import JobReporter

if TYPE_CHECKING:
    pass


def perform(request: Serve | ForwardOverUsb, reporter: JobReporter) -> dict[str, str]:
    match request:
        case Serve():
            _serve(request, reporter)
        case ForwardOverUsb(port):
            forward(port)
        case _:
            assert_never(request)
    return {}


def _serve(request: Serve, reporter: JobReporter) -> None:
    with PreviewServer(request.export, request.settings, request.certificate_folder) as server:
        write_qr(server.url, request.qr_output)
        reporter.job.append(Listening(server.url, server.usb_url, server.port, request.qr_output))
        server.serve(reporter)
