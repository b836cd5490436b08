"""Choosing the size of a generated panorama, and enlarging it to that."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ...errors import Occupied, UserError
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import call_engine
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.reading.headers import check_size
from ...settings import (
    MachineSettings,
    ResolutionSettings,
    UpscaleSettings,
)
from ...settings.upscaling import SIDES
from ..setup import missing
from .editing import upscale


def check_upscalable(picture: Path, settings: UpscaleSettings) -> None:
    """Refuse, from its header, a colour picture whose result would be past the limit."""
    if not (size := check_size(picture)) or settings.size in SIDES:
        return
    width, height = size
    # It may hold colour over depth, and then only half of its height counts.
    if max(width, height // 2) * settings.scale > settings.max_size:
        settings.output_size(width, height)


def enlarge(
    machine: MachineSettings, source: Path, size: ResolutionSettings, output: Path | None = None
) -> Steps[Path]:
    """Upscale a generated panorama with its own seed and quality, so that one seed makes both again."""
    made_with = store.read_record(source).origin.settings
    shared = {name: made_with[name] for name in ("seed", "quality", "steps")}
    settings = UpscaleSettings(scale=size.scale, upscaler=size.upscaler, **shared)
    return (yield from upscale(machine, source, settings, output))


def enlarged_if_possible(
    machine: MachineSettings, source: Path, size: ResolutionSettings, output: Path | None = None
) -> Steps[Path]:
    """As `enlarge`; but `source` itself, with a notice, if the Fast upscaler is missing or fails."""
    try:
        if (yield from can_enlarge(machine, size)):
            return (yield from enlarge(machine, source, size, output))
    except UserError as error:
        if size.upscaler != "fast" or isinstance(error, Occupied):
            raise
        yield _stays_small(error)
    return source


def intended_size(
    machine: MachineSettings, size: ResolutionSettings, named: Collection[str], is_reference: bool
) -> ResolutionSettings:
    """`size`, with the settings that the caller has not `named` made to suit the job and the machine.

    The published pipeline gives 1K. A size that is asked for by name is worth LDM3D-SR's time, if that is
    the only upscaler at hand.
    """
    if "resolution" not in named:
        return replace(size, resolution="1k") if is_reference else size
    if (
        "upscaler" not in named
        and size.scale <= 4
        and list(missing(machine, "fast", "sr").models) == ["fast"]
    ):
        return replace(size, upscaler="ldm3d")
    return size


def can_enlarge(machine: MachineSettings, size: ResolutionSettings) -> Steps[bool]:
    """Whether to go above 1K. The Fast upscaler is fetched if need be; failing that, a notice says why."""
    if size.scale == 1 or size.upscaler != "fast" or not missing(machine, "fast").models:
        return size.scale > 1
    try:
        if machine.offline:
            raise UserError("The Fast upscaler is not downloaded.", "Run Set Up while online to get it.")
        yield from call_engine(work.setup.download, machine, "fast")
    except UserError as error:
        yield _stays_small(error)
        return False
    return True


def _stays_small(error: UserError) -> Notice:
    return Notice(f"The panorama stays at 1K. {error}")
