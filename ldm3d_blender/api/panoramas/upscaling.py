"""Tasks that upscale a panorama."""

from pathlib import Path

from ...jobs.requests.upscaling import Upscale
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.reading.headers import check_size
from ...settings import (
    MachineSettings,
    UpscaleSettings,
)
from .destinations import destination


def upscale(
    machine: MachineSettings, source: Path, settings: UpscaleSettings, output: Path | None = None
) -> Steps[Path]:
    record = store.read_record(source)
    settings.output_size(record.width, record.height)
    output = destination(machine, record.origin.title, output)
    yield Upscale(machine, source, output, settings)
    return output


def check_upscalable(picture: Path, settings: UpscaleSettings) -> None:
    """Refuse, from its header, a colour picture whose result would be past the limit."""
    if not (size := check_size(picture)):
        return
    width, height = size
    # It may hold colour over depth, and then only half of its height counts.
    if max(width, height // 2) * settings.scale > settings.max_size:
        settings.output_size(width, height)


def enlarge(machine: MachineSettings, source: Path, scale: int, output: Path | None = None) -> Steps[Path]:
    """Upscale a generated panorama with its own seed and quality, so that one seed makes both again."""
    made_with = store.read_record(source).origin.settings
    shared = {name: made_with[name] for name in ("seed", "quality", "steps")}
    return (yield from upscale(machine, source, UpscaleSettings(scale=scale, **shared), output))
