"""An artist's texture as an array for the upscaler, and the result as an image that behaves like it."""

import re
from pathlib import Path

import numpy as np
import PIL.Image
from bpy.types import Image

from ...errors import UserError
from ...files import scratch_folder
from ...imaging.arrays import Floats
from ...imaging.color import quantise, to_linear
from ...settings import UpscaleSettings
from ..blender import image_files, pixels
from ..world.embedded import read_file

_REFUSED = {
    "TILED": "a set of UDIM tiles",
    "MOVIE": "a movie",
    "SEQUENCE": "an image sequence",
    "VIEWER": "a render",
}


def obstacle(image: Image, settings: UpscaleSettings | None = None) -> UserError | None:
    """Why the image cannot be read, or with `settings` upscaled, if there is a reason."""
    if image.source in _REFUSED:
        return UserError(
            f"{image.name} is {_REFUSED[image.source]}, which cannot be upscaled.",
            "Save one picture of it as a file, and upscale that.",
        )
    if not all(size := pixels.size(image)):
        return pixels.unreadable(image)
    if settings:
        try:
            settings.output_size(*size)
        except UserError as error:
            return UserError(f"{image.name}: {error.message}", error.remedy)
    return None


def read_pixels(image: Image) -> Floats:
    """(height, width, 3 or 4), row 0 on top. Colour is sRGB-encoded, perhaps over 1; data is raw."""
    if error := obstacle(image):
        raise error
    values = pixels.displayed(image)
    has_alpha = image.alpha_mode != "NONE" and bool((values[..., 3] != 1).any())
    return np.ascontiguousarray(values[..., : 4 if has_alpha else 3])


def like(original: Image, result: Floats | Path, is_depth: bool = False) -> Image:
    """A new, packed image that Blender reads the way that it reads `original`."""
    space = pixels.color_space(original).name
    if isinstance(result, Path):
        data, suffix = read_file(result), ".png"
    else:
        values = np.atleast_3d(result)
        if pixels.holds_linear_color(original) and space != "sRGB":
            # Blender gave us scene-linear values, whatever space the file was in.
            values, space = _linear(values), pixels.scene_linear()
        data, suffix = _encode(original, values, is_depth)
    stem = re.sub(r"\.[A-Za-z]{3,4}$", "", original.name)
    image = pixels.pack(f"{stem} upscaled", data, suffix)
    pixels.color_space(image).name, image.alpha_mode = space, original.alpha_mode
    return image


def _linear(values: Floats) -> Floats:
    return np.concatenate([to_linear(values[..., :3]), values[..., 3:]], axis=-1)


def _encode(original: Image, values: Floats, is_depth: bool) -> tuple[bytes, str]:
    is_grey_depth = is_depth and values.shape[2] == 1 and not _is_hdr(original)
    if is_grey_depth and values.min() >= 0 and values.max() <= 1:
        levels = quantise(values[..., 0], np.uint16)
    elif is_depth or original.is_float:
        return _exr(original, values), ".exr"
    else:
        levels = quantise(values)
    return pixels.encode(PIL.Image.fromarray(levels), "PNG", compress_level=1), ".png"


def _is_hdr(image: Image) -> bool:
    return image.is_float and (image.source == "GENERATED" or image.file_format in ("OPEN_EXR", "HDR"))


def _exr(original: Image, values: Floats) -> bytes:
    if values.shape[2] == 4 and original.alpha_mode == "PREMUL" and pixels.holds_linear_color(original):
        values = np.concatenate([values[..., :3] * values[..., 3:], values[..., 3:]], axis=-1)
    with scratch_folder() as folder:
        image_files.write_exr(values, folder / "result.exr")
        return (folder / "result.exr").read_bytes()
