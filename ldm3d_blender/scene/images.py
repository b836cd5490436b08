"""Pictures that only Blender can read or write, and the masks that an artist paints for a repaint."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
import PIL.Image
from bpy.types import Image, Object, Scene

from ..errors import UserError
from ..files import staged
from ..panorama.sphere import Floats
from . import embedded, material, pixels, shell
from .context import scratch_data
from .state import state, worlds

_HAS_BACKDROP, _PAINT_SETTINGS = "ldm3d_mask", "ldm3d_paint_settings"
_MASK_WIDTH = 2048
# The grey panorama under a mask stays darker than this, so that anything brighter is paint.
_BACKDROP = 0.5


def decode(path: Path, npy_path: Path) -> None:
    """Write the file's own values as float32 (height, width, 3 or 4), row 0 on top."""
    with scratch_data():
        image = _load(path)
        values = pixels.raw(image)[..., : 4 if _has_alpha(image) else 3]
    with staged(npy_path) as partial, partial.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))


def save_exr(source_path: Path, exr_path: Path) -> None:
    """Write a linear picture, such as a Radiance .hdr, as OpenEXR with the same values."""
    with scratch_data():
        write_exr(pixels.raw(_load(source_path))[..., :3], exr_path)


def write_exr(values: Floats, path: Path) -> None:
    """`values` is linear, (height, width, 1, 3 or 4), row 0 on top."""
    with scratch_data(), staged(path) as partial:
        # Image.save would encode a generated image as sRGB, even in an EXR.
        scene: Any = bpy.data.scenes.new("LDM3D EXR")
        settings = scene.render.image_settings
        settings.file_format, settings.color_depth = "OPEN_EXR", "32"
        settings.color_mode = "RGBA" if values.shape[2] == 4 else "RGB"
        try:
            pixels.from_array("LDM3D EXR", values).save_render(str(partial), scene=scene)
        except RuntimeError as error:
            raise UserError(f"Blender could not write {path}.", "Check that the disk has room.") from error


def _has_alpha(image: Image) -> bool:
    return image.depth in ((64, 128) if image.is_float else (16, 32))


def _load(path: Path) -> Image:
    unreadable = UserError(
        f"Cannot read {path} as a picture.", "Check the file, or save it again as PNG or EXR."
    )
    try:
        image = bpy.data.images.load(str(path.absolute()))
    except RuntimeError as error:
        raise unreadable from error
    pixels.color_space(image).is_data = True
    image.alpha_mode = "CHANNEL_PACKED"
    if not all(pixels.size(image)):
        raise unreadable
    return image


def new_mask_image(world: Object) -> Image:
    """A dim, grey copy of the panorama, so that the artist sees where to paint. See `read_mask`."""
    color = pixels.picture(embedded.color_image(world))
    width = min(color.width, _MASK_WIDTH)
    grey = color.resize((width, width // 2), PIL.Image.Resampling.BOX).convert("L")
    backdrop = grey.point([int(level * _BACKDROP * 0.98) for level in range(256)]).convert("RGB")
    mask = pixels.pack(f"{world.name} mask", pixels.encode(backdrop, "PNG", compress_level=1), ".png")
    mask[_HAS_BACKDROP] = True
    state(world)["mask"] = mask
    return mask


def mask_image(world: Object) -> Image | None:
    """The mask last made for this world."""
    mask: Image | None = state(world).get("mask")
    return mask


def read_mask(image: Image) -> Floats:
    """(height, width) in [0, 1], row 0 on top: white or coloured paint on our masks, else brightness."""
    values = pixels.displayed(image).clip(0, 1)
    high, low = values[..., :3].max(axis=-1), values[..., :3].min(axis=-1)
    if image.get(_HAS_BACKDROP):
        high = np.maximum((high - _BACKDROP) / (1 - _BACKDROP), 2 * (high - low)).clip(0, 1)
    mask: Floats = high * values[..., 3]
    return mask


def paint_on(scene: Scene, mask: Image) -> None:
    """Send Texture Paint's strokes to `mask`, which Solid view then shows, and never to the colour."""
    settings: Any = scene.tool_settings
    paint = settings.image_paint
    if not scene.get(_PAINT_SETTINGS):
        scene[_PAINT_SETTINGS] = {
            "mode": paint.mode,
            "canvas": paint.canvas,
            "falloff": paint.use_normal_falloff,
        }
    # The floor is seen at a grazing angle, where strokes would fade out.
    paint.mode, paint.canvas, paint.use_normal_falloff = "IMAGE", mask, False
    for world in worlds(scene):
        if mask_image(world) == mask and material.fill(world):
            shell.add_paint_map(shell.mesh_of(world))


def stop_painting(scene: Scene) -> None:
    """Put back what `paint_on` changed."""
    for world in worlds(scene):
        shell.remove_paint_map(shell.mesh_of(world))
    if before := scene.get(_PAINT_SETTINGS):
        settings: Any = scene.tool_settings
        paint = settings.image_paint
        paint.mode, paint.canvas = before["mode"], before.get("canvas")
        paint.use_normal_falloff = bool(before["falloff"])
        del scene[_PAINT_SETTINGS]
