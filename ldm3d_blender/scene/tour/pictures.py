"""The pictures of notes and of the branding: Blender images, which an export holds as data URIs."""

import base64
from pathlib import Path

import PIL.Image
import PIL.ImageOps
from bpy.types import Image

from ...errors import UserError
from ..blender import pixels

_UNREADABLE = (OSError, PIL.Image.DecompressionBombError)


def load(path: Path) -> Image:
    """Packed into the .blend."""
    try:
        data = path.read_bytes()
        pixels.open_picture(data).load()
    except _UNREADABLE as error:
        raise UserError(
            f"Cannot read {path.name} as a picture.", "Choose a JPEG, PNG or WebP file."
        ) from error
    return pixels.pack(path.stem, data, path.suffix.lower())


def data_uri(image: Image, side: int) -> str:
    """Upright, no larger than `side`, and without the camera's tags, which may tell where it was taken."""
    try:
        picture = PIL.ImageOps.exif_transpose(pixels.open_picture(pixels.file_bytes(image) or b""))
        picture.thumbnail((side, side))
    except _UNREADABLE as error:
        raise pixels.unreadable(image) from error
    profile = picture.info.get("icc_profile") if picture.mode.startswith("RGB") else None
    data = pixels.encode(picture.convert("RGBA"), "WEBP", quality=88, icc_profile=profile)
    return f"data:image/webp;base64,{base64.b64encode(data).decode()}"
