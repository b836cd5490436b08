"""Writing OpenEXR from Blender's own process, which has no OpenImageIO."""

from pathlib import Path
from typing import Any

import bpy

from ...errors import UserError
from ...files import staged
from ...imaging.arrays import Floats
from . import pixels
from .context import scratch_data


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
