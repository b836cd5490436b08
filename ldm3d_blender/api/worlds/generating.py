"""Tasks that make or repaint a world with a prompt."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PIL import Image

from ...errors import UserError
from ...files import scratch_folder
from ...imaging.color import quantise
from ...jobs.requests import Region
from ...jobs.runner import Steps
from ...scene.viewport import masks
from ...settings import (
    GenerateSettings,
    MachineSettings,
    RepaintSettings,
)
from .. import panoramas
from .building import add, edit

if TYPE_CHECKING:
    from bpy.types import Object


def generate(
    machine: MachineSettings, settings: GenerateSettings, scale: int = 1, live_preview: bool = False
) -> Steps[Object]:
    """A new world from a prompt. With a `scale`, it appears first as it is, and is then upscaled."""
    folder = yield from panoramas.generate(machine, settings, live_preview=live_preview)
    obj = yield from add(folder, undo_step="Generate 360 Environment")
    if scale == 1:
        return obj
    return (yield from edit(obj, partial(panoramas.enlarge, machine, scale=scale), "Upscale"))


def repaint_mask(
    machine: MachineSettings, obj: Object, settings: RepaintSettings, live_preview: bool = False
) -> Steps[Object]:
    """Repaint where the artist painted the world's mask."""
    mask = masks.mask_image(obj)
    if mask is None or not (painted := masks.read_mask(mask)).any():
        raise UserError("No mask is painted.", "Press Paint a Mask, and paint over what should change.")
    with scratch_folder() as scratch:
        region = Region(scratch / "mask.png")
        Image.fromarray(quantise(painted)).save(scratch / "mask.png", compress_level=1)
        make = partial(
            panoramas.repaint, machine, settings=settings, region=region, live_preview=live_preview
        )
        return (yield from edit(obj, make, "Repaint"))
