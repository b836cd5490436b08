"""Serving the preview, leading a headset to it, and writing the web folder."""

from pathlib import Path

from ..jobs.protocol import Listening
from ..settings import PreviewSettings
from ..viewer import page
from ..viewer.adb import forward
from ..viewer.qr import write_qr
from ..viewer.server import PreviewServer
from .reporter import JobReporter


def serve(reporter: JobReporter, export: Path, settings: PreviewSettings, certificate_folder: Path) -> None:
    """Runs until cancelled, and reports its address once it listens."""
    with PreviewServer(export, settings, certificate_folder) as server:
        write_qr(server.url, qr_code := reporter.job.path / "address.png")
        reporter.job.append(Listening(server.url, server.usb_url, server.port, qr_code))
        server.serve(reporter)


def write_web_folder(reporter: JobReporter, export: Path, folder: Path) -> None:
    reporter.progress("Writing the web folder")
    page.write_web_folder(export, folder)


def forward_over_usb(reporter: JobReporter, port: int) -> None:
    forward(port)
