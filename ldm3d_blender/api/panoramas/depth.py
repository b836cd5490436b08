"""Tasks that give a panorama other depth, or another shape."""

from pathlib import Path

from ...files import scratch_folder
from ...jobs.requests.building import EstimateDepth, SolveShape
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import MachineSettings
from ...settings.building import EstimateSettings, ShapeSettings
from ..setup import missing
from .destinations import destination


def estimate_depth(
    machine: MachineSettings, source: Path, settings: EstimateSettings, output: Path | None = None
) -> Steps[Path]:
    output = destination(machine, store.read_panorama_record(source).origin.title, output)
    yield EstimateDepth(machine, source, output, settings)
    return output


def solve(source: Path, settings: ShapeSettings, output: Path) -> Steps[Path]:
    """A copy of the folder `source` with its shape solved again."""
    store.read_panorama_record(source)
    with scratch_folder() as scratch:
        yield SolveShape(source, settings, scratch / store.SHAPE)
        store.copy(source, output, scratch / store.SHAPE)
    return output


def wants_estimate(machine: MachineSettings, source: Path) -> bool:
    """Whether `source` has no depth of its own, and estimating it needs no download."""
    return store.read_record(source).origin.operation == "dome" and not missing(machine, "depth")
