"""Tasks that show an exported world in a browser or a headset."""

from pathlib import Path

from ..jobs import work
from ..jobs.protocol import Notice
from ..jobs.requests import call
from ..jobs.runner import Steps
from ..settings import MachineSettings, PreviewSettings


def serve(machine: MachineSettings, export: Path, settings: PreviewSettings) -> Steps[None]:
    """Runs until cancelled; the task's `listening` gives the address. The page follows the file."""
    yield from call(work.preview.serve, export, settings, machine.data_path / "certificate")


def write_web_folder(export: Path, folder: Path) -> Steps[None]:
    yield from call(work.preview.write_web_folder, export.absolute(), folder.absolute())


def forward_over_usb(port: int, usb_url: str) -> Steps[None]:
    yield from call(work.preview.forward_over_usb, port)
    yield Notice(f"In the headset's browser, open {usb_url}")
