"""The mask that an artist paints on a world, to say where to repaint."""

import json
from typing import Any

import numpy as np
import PIL.Image
from bpy.types import Image, Object, Scene

from ...errors import UserError
from ...imaging.arrays import Floats
from ...panorama.coverage import filled_mask
from ..blender import pixels
from ..blender.context import viewports
from ..world import embedded, material, mesh_object
from ..world.state import state, worlds
from . import paint_map

_HAS_BACKDROP, _PAINT_SETTINGS = "ldm3d_mask", "ldm3d_paint_settings"
_MASK_WIDTH = 2048
# Material Preview shows the colour, not the canvas. The type is set last.
_SHOWS_MASK = {"light": "FLAT", "color_type": "TEXTURE", "type": "SOLID"}
# The panorama under a mask stays between these greys, so any other colour is paint: Blender's brush
# starts white in 4.2 and black in later versions.
_DARKEST, _LIGHTEST = 0.25, 0.7


def new_mask_image(world: Object) -> Image:
    """A pale grey copy of the panorama, so that the artist sees where to paint. See `read_mask`."""
    color = pixels.picture(embedded.color_image(world))
    width = min(color.width, _MASK_WIDTH)
    grey = color.resize((width, width // 2), PIL.Image.Resampling.BOX).convert("L")
    levels = np.linspace(255 * _DARKEST + 2, 255 * _LIGHTEST - 2, 256).astype(int)
    backdrop = grey.point(levels.tolist()).convert("RGB")
    if (filled := filled_mask(embedded.record(world).facts)) is not None:
        # What a partial panorama lacks is the first thing to repaint.
        backdrop.paste("white", mask=PIL.Image.fromarray(filled > 0.5).resize(backdrop.size))
    mask = pixels.pack(f"{world.name} mask", pixels.encode(backdrop, "PNG", compress_level=1), ".png")
    mask[_HAS_BACKDROP] = True
    state(world)["mask"] = mask
    return mask


def mask_image(world: Object) -> Image | None:
    """The mask last made for this world."""
    mask: Image | None = state(world).get("mask")
    return mask


def read_mask(image: Image) -> Floats:
    """(height, width) in [0, 1], row 0 on top: paint of any colour on our masks, else brightness."""
    values = pixels.displayed(image).clip(0, 1)
    high, low = values[..., :3].max(axis=-1), values[..., :3].min(axis=-1)
    if image.get(_HAS_BACKDROP):
        white, black = (high - _LIGHTEST) / (1 - _LIGHTEST), 1 - low / _DARKEST
        high = np.maximum.reduce([white, black, 2 * (high - low)]).clip(0, 1)
    mask: Floats = high * values[..., 3]
    return mask


def painted_mask(world: Object) -> Floats:
    """`read_mask` of the world's own mask, which must have paint on it."""
    mask = mask_image(world)
    if mask is None or not (painted := read_mask(mask)).any():
        raise UserError("No mask is painted.", "Press Paint, and paint over what should change.")
    return painted


def paint_on(scene: Scene, mask: Image) -> None:
    """Send Texture Paint's strokes to `mask`, and never to the colour. The viewports show the mask."""
    settings: Any = scene.tool_settings
    paint = settings.image_paint
    if not scene.get(_PAINT_SETTINGS):
        scene[_PAINT_SETTINGS] = {
            "mode": paint.mode,
            "canvas": paint.canvas,
            "falloff": paint.use_normal_falloff,
            "views": json.dumps({key: _shade(space, _SHOWS_MASK) for key, space in viewports().items()}),
        }
    # The floor is seen at a grazing angle, where strokes would fade out.
    paint.mode, paint.canvas, paint.use_normal_falloff = "IMAGE", mask, False
    for world in worlds(scene):
        if mask_image(world) == mask and material.fill(world):
            paint_map.add(mesh_object.mesh_of(world))


def is_painting(scene: Scene) -> bool:
    return bool(scene.get(_PAINT_SETTINGS))


def stop_painting(scene: Scene) -> None:
    """Put back what `paint_on` changed."""
    for world in worlds(scene):
        paint_map.remove(mesh_object.mesh_of(world))
        # Otherwise Blender asks the artist to save it.
        if (mask := mask_image(world)) and mask.is_dirty:
            mask.pack()
    if before := scene.get(_PAINT_SETTINGS):
        settings: Any = scene.tool_settings
        paint = settings.image_paint
        paint.mode, paint.canvas = before["mode"], before.get("canvas")
        paint.use_normal_falloff = bool(before["falloff"])
        views = json.loads(before.get("views", "{}"))
        for key, space in viewports().items():
            # One that the artist has switched since stays as they set it.
            if space.shading.type == "SOLID":
                _shade(space, views.get(key, {}))
        del scene[_PAINT_SETTINGS]


def _shade(space: Any, settings: dict[str, str]) -> dict[str, str]:
    """Returns the settings that these replace. The others are in Solid's terms, whatever the type."""
    kind, space.shading.type = space.shading.type, "SOLID"
    before = {name: getattr(space.shading, name) for name in settings} | {"type": kind}
    for name, value in (before | settings).items():
        setattr(space.shading, name, value)
    return before
