"""Tasks that make, remix or repaint a world with a prompt."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from ...files import scratch_folder
from ...imaging.color import quantise
from ...jobs.requests import Region
from ...jobs.runner import Steps
from ...scene.guides.corrections import corrections_of
from ...scene.viewport import masks
from ...settings import (
    GenerateSettings,
    MachineSettings,
    RemixSettings,
    RepaintSettings,
    ResolutionSettings,
)
from .. import panoramas
from ..panoramas.upscaling import enlarged_if_possible, intended_size
from .building import add, edit

if TYPE_CHECKING:
    from bpy.types import Object


def generate(
    machine: MachineSettings,
    settings: GenerateSettings,
    scale: int = 1,
    live_preview: bool = False,
    upscaler: str | None = None,
) -> Steps[Object]:
    """A new world from a prompt. With a `scale` of 2, 4 or 8, it appears first at 1K, and is then upscaled.

    If the Fast upscaler fails, the 1K world stands, with a notice.
    """
    named = {"resolution": f"{scale}k"} | ({"upscaler": upscaler} if upscaler else {})
    size = intended_size(machine, ResolutionSettings(**named), named, settings.reference)
    folder = yield from panoramas.generate(machine, settings, live_preview=live_preview)
    obj = yield from add(folder, undo_step="Generate 360 Environment")

    def sharpen(source: Path) -> Steps[Path]:
        if (large := (yield from enlarged_if_possible(machine, source, size))) == source:
            raise _StaysSmall
        return large

    with suppress(_StaysSmall):
        return (yield from edit(obj, sharpen, "Upscale")) if size.scale > 1 else obj
    return obj


class _StaysSmall(Exception):
    """Leaves `edit` with nothing to swap in."""


def remix(
    machine: MachineSettings, obj: Object, settings: RemixSettings, live_preview: bool = False
) -> Steps[Object]:
    """Rework a world with a new prompt."""
    make = partial(
        panoramas.remix,
        machine,
        settings=settings,
        live_preview=live_preview,
        corrections=corrections_of(obj),
    )
    return edit(obj, make, "Remix")


def repaint_mask(
    machine: MachineSettings, obj: Object, settings: RepaintSettings, live_preview: bool = False
) -> Steps[Object]:
    """Repaint where the artist painted the world's mask."""
    painted = masks.painted_mask(obj)
    with scratch_folder() as scratch:
        region = Region(scratch / "mask.png")
        Image.fromarray(quantise(painted)).save(scratch / "mask.png", compress_level=1)
        make = partial(
            panoramas.repaint, machine, settings=settings, region=region, live_preview=live_preview
        )
        return (yield from edit(obj, make, "Repaint"))
