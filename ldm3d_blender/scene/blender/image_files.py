"""Pictures that only Blender can read or write."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Image

from ...errors import UserError
from ...files import staged
from ...imaging.arrays import Floats
from . import pixels
from .context import scratch_data


def decode(path: Path, npy_path: Path) -> None:
    """Write the file's own values as float32 (height, width, 3 or 4), row 0 on top."""
    with scratch_data():
        image = _load(path)
        values = pixels.raw(image)[..., : 4 if _has_alpha(image) else 3]
    with staged(npy_path) as partial, partial.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))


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
