"""The task that makes a world from a prompt."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...jobs.runner import Steps
from ...scene.world.destination import WorldRef
from ...settings import (
    GenerateSettings,
    MachineSettings,
    ResolutionSettings,
)
from .. import panoramas
from ..panoramas.upscaling import enlarged_if_possible, intended_size
from .building import add, edit
from .objects import finished

if TYPE_CHECKING:
    from bpy.types import Object


def generate(
    machine: MachineSettings,
    settings: GenerateSettings,
    scale: int = 1,
    upscaler: str | None = None,
) -> Steps[Object]:
    """A new world from a prompt. With a `scale` of 2, 4 or 8, it is upscaled.

    Where that is slow, it appears first at 1K. If the Fast upscaler fails, it stays so, with a notice.
    """
    named = {"resolution": f"{scale}k"} | ({"upscaler": upscaler} if upscaler else {})
    size = intended_size(machine, ResolutionSettings(**named), named, settings.reference)
    folder, has_size = yield from panoramas.generate_toward(machine, settings, size)
    obj = yield from add(folder, undo_step="Generate 360 Environment")

    def sharpen(source: Path) -> Steps[Path]:
        if (large := (yield from enlarged_if_possible(machine, source, size))) == source:
            raise _StaysSmall
        return large

    ref = WorldRef.to(obj)
    try:
        obj = obj if has_size else (yield from edit(obj, sharpen, "Upscale"))
    except _StaysSmall:
        # The attempt was a wait, which undo may have crossed.
        if not (found := ref.find()):
            return obj
        obj = found
    return (yield from finished(machine, obj, folder))


class _StaysSmall(Exception):
    """Leaves `edit` with nothing to swap in."""
