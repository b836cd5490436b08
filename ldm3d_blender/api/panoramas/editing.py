"""Tasks that make a panorama from another."""

from dataclasses import replace
from pathlib import Path

from ... import edits
from ...jobs import work
from ...jobs.requests import Region, call, call_engine
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.corrections.description import UNCORRECTED, Corrections
from ...settings import MachineSettings, RemixSettings, RepaintSettings, UpscaleSettings
from ...settings.building import EstimateSettings, ShapeSettings
from ...settings.options import Settings
from ..setup import missing
from .destinations import destination


def edit(
    machine: MachineSettings,
    kind: edits.Edit,
    source: Path,
    settings: Settings,
    output: Path | None = None,
    region: Region | None = None,
    corrections: Corrections = UNCORRECTED,
) -> Steps[Path]:
    """Run any of `edits`. Its pipeline sees the source's shape as `corrections` leave it."""
    given = settings.values()
    record = store.read_record(source) if kind.changes == "size" else store.read_panorama_record(source)
    if isinstance(settings, UpscaleSettings):
        settings.plan(record.width, record.height, record.facts.upscaler)
    folder = destination(machine, given["prompt"] if kind.changes == "all" else record.origin.title, output)
    if given.get("keep_shape"):
        kind = replace(kind, changes="color")
    if kind.fallback and not can_inpaint(machine, settings):
        kind = replace(kind, pipeline=kind.fallback, models=())
    arguments = kind, source, settings, region, corrections, folder
    if kind.models:
        yield from call_engine(work.editing.run, machine, *arguments)
    else:
        yield from call(work.editing.run, machine, *arguments)
    return folder.path


def can_inpaint(machine: MachineSettings, settings: Settings) -> bool:
    """For a task that can do without the model: it is used only if it is here, or the settings name one."""
    given = settings.values()
    return bool(given["inpaint"] and (given["model"] or not missing(machine, "pano")))


def remix(
    machine: MachineSettings, source: Path, settings: RemixSettings, output: Path | None = None
) -> Steps[Path]:
    return edit(machine, edits.REMIX, source, settings, output)


def repaint(
    machine: MachineSettings,
    source: Path,
    settings: RepaintSettings,
    region: Region,
    output: Path | None = None,
) -> Steps[Path]:
    return edit(machine, edits.REPAINT, source, settings, output, region)


def upscale(
    machine: MachineSettings, source: Path, settings: UpscaleSettings, output: Path | None = None
) -> Steps[Path]:
    return edit(machine, edits.UPSCALE, source, settings, output)


def estimate_depth(
    machine: MachineSettings, source: Path, settings: EstimateSettings, output: Path | None = None
) -> Steps[Path]:
    return edit(machine, edits.ESTIMATE_DEPTH, source, settings, output)


def wants_estimate(machine: MachineSettings, source: Path) -> bool:
    """Whether `source` has no depth of its own, and estimating it needs no download."""
    return not store.read_record(source).facts.has_depth and not missing(machine, "depth")


def solve(source: Path, settings: ShapeSettings, output: Path) -> Steps[Path]:
    """A copy of the folder `source` with its shape solved again."""
    store.read_panorama_record(source)
    store.copy(source, output, (yield from call(work.building.solve_shape, source, settings)))
    return output
