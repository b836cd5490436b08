"""Tasks that give a panorama other depth."""

from pathlib import Path

from ...jobs.requests.building import EstimateDepth
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import (
    EstimateSettings,
    MachineSettings,
)
from ..setup import missing
from .destinations import destination


def estimate_depth(
    machine: MachineSettings, source: Path, settings: EstimateSettings, output: Path | None = None
) -> Steps[Path]:
    output = destination(machine, store.read_panorama_record(source).origin.title, output)
    yield EstimateDepth(machine, source, output, settings)
    return output


def wants_estimate(machine: MachineSettings, source: Path) -> bool:
    """Whether `source` has no depth of its own, and estimating it needs no download."""
    return store.read_record(source).origin.operation == "dome" and not missing(machine, "depth")
