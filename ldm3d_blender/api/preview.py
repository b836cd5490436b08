"""Tasks that show an exported world in a browser or a headset."""

from pathlib import Path

from ..files import scratch_folder
from ..jobs.protocol import Notice
from ..jobs.requests.preview import ForwardOverUsb, Serve
from ..jobs.runner import Steps
from ..settings import MachineSettings, PreviewSettings


def serve(machine: MachineSettings, export: Path, settings: PreviewSettings) -> Steps[None]:
    """Runs until cancelled; the task's `listening` gives the address. The page follows the file."""
    with scratch_folder() as scratch:
        yield Serve(export, settings, machine.data_path / "certificate", scratch / "address.png")


def forward_over_usb(port: int, usb_url: str) -> Steps[None]:
    yield ForwardOverUsb(port)
    yield Notice(f"In the headset's browser, open {usb_url}")
