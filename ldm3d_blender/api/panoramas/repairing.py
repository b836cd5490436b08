"""Tasks that repair a panorama's seam or a pole. They change its colour, and never its shape."""

from pathlib import Path

from ...files import scratch_folder
from ...jobs.requests.repairing import BlendSeam, InpaintPole, InpaintSeam, Pole
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.corrections.description import Corrections
from ...settings import MachineSettings
from ...settings.repairing import PoleSettings, SeamSettings
from ..setup import missing
from .destinations import destination


def fix_seam(
    machine: MachineSettings,
    source: Path,
    settings: SeamSettings,
    output: Path | None = None,
    live_preview: bool = False,
    corrections: Corrections | None = None,
) -> Steps[Path]:
    """The model is used only if it is here, or if the settings name one."""
    output = destination(machine, store.read_panorama_record(source).origin.title, output)
    if not settings.inpaint or (missing(machine, "pano") and not settings.model):
        yield BlendSeam(source, output)
        return output
    with scratch_folder() as scratch:
        (corrections or Corrections()).save(saved := scratch / "corrections.npz")
        yield InpaintSeam(machine, source, output, settings, live_preview, saved)
    return output


def fix_pole(
    machine: MachineSettings,
    source: Path,
    pole: Pole,
    settings: PoleSettings,
    output: Path | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    output = destination(machine, store.read_panorama_record(source).origin.title, output)
    yield InpaintPole(machine, source, output, pole, settings, live_preview)
    return output
