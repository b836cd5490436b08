"""Between Blender's images and file bytes, pictures and arrays. Arrays have row 0 on top."""

import io
import warnings
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
import PIL.Image
from bpy.types import Image

from ...errors import UserError
from ...imaging.arrays import Floats
from ...imaging.color import quantise, to_srgb

PNG_START = b"\x89PNG"


def pack(name: str, data: bytes, suffix: str, is_data: bool = False) -> Image:
    """A new image holding a file's bytes, which Blender decodes only when it needs the pixels."""
    image: Any = bpy.data.images.new(name, 1, 1, alpha=True, float_buffer=suffix == ".exr", is_data=is_data)
    # Where Unpack will put it. Cleaning can make two names alike, which would share one file.
    stem, taken = bpy.path.clean_name(image.name), {each.filepath_raw for each in bpy.data.images}
    while f"//textures/{stem}{suffix}" in taken:
        stem += "_"
    image.filepath_raw = f"//textures/{stem}{suffix}"
    image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    packed: Image = image
    return packed


def keep(image: Image) -> None:
    """Have the image, with any unsaved paint, saved in the file even once nothing uses it."""
    if image.is_dirty:
        image.pack()
    image.use_fake_user = True


def encode(picture: PIL.Image.Image, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def file_bytes(image: Image) -> bytes | None:
    """The image's file, packed or not, without any unsaved paint. None if it has no file."""
    if image.packed_file:
        data: Any = image.packed_file.data
        return bytes(data)
    return path_of(image).read_bytes() if image.source == "FILE" and path_of(image).is_file() else None


def path_of(image: Image) -> Path:
    return Path(bpy.path.abspath(image.filepath_raw, library=image.library))


def is_missing(image: Any) -> bool:
    """Whether its file, or that of any of its UDIM tiles, is."""
    if image.source == "GENERATED" or image.packed_files:
        return False
    names = [
        (str(tile.number), f"u{(tile.number - 1) % 10 + 1}_v{(tile.number - 991) // 10}")
        for tile in image.tiles
    ]
    paths = [str(path_of(image)).replace("<UDIM>", udim).replace("<UVTILE>", tile) for udim, tile in names]
    return not all(Path(each).is_file() for each in paths)


def open_picture(data: bytes) -> PIL.Image.Image:
    with warnings.catch_warnings():
        # A 16K panorama is past the size at which Pillow starts to warn.
        warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
        return PIL.Image.open(io.BytesIO(data))


def picture(image: Image) -> PIL.Image.Image:
    """What the image shows now, as 8-bit sRGB."""
    data = None if image.is_dirty or color_space(image).name != "sRGB" else file_bytes(image)
    # Blender's own pixels take 16 bytes each, which is 2 GB for a 16K panorama.
    if data and data.startswith(PNG_START) and (opened := open_picture(data)).mode == "RGB":
        return opened
    return PIL.Image.fromarray(quantise(displayed(image)[..., :3]))


def size(image: Image) -> tuple[int, int]:
    """Width and height, or zeros if it cannot be read. Asking makes Blender decode it."""
    width, height = cast(Any, image.size)
    return width, height


def unreadable(image: Image) -> UserError:
    return UserError(
        f"The file of the image {image.name} is missing or unreadable.",
        "Use File > External Data > Find Missing Files, or open the image again.",
    )


def raw(image: Image) -> Floats:
    """(height, width, 4) as Blender holds them: a float image is linear, any other as its file has it."""
    width, height = size(image)
    if not width or not height:
        raise unreadable(image)
    values = np.empty((height, width, image.channels), np.float32)
    buffer: Any = image.pixels
    buffer.foreach_get(values.ravel())
    if image.channels < 4:
        color = np.broadcast_to(values, (height, width, 3))
        values = np.concatenate([color, np.ones((height, width, 1), np.float32)], axis=-1)
    return values[::-1]


def displayed(image: Image) -> Floats:
    """(height, width, 4): colour is sRGB-encoded, perhaps over 1, with straight alpha. Data is untouched."""
    values = raw(image)
    if holds_linear_color(image):
        color, alpha = values[..., :3], values[..., 3:]
        if is_premultiplied(image):
            np.divide(color, alpha, out=color, where=alpha > 0)
        color[:] = to_srgb(color)
    return values


def holds_linear_color(image: Image) -> bool:
    return image.is_float and not color_space(image).is_data


def is_premultiplied(image: Image) -> bool:
    """Whether the pixels in memory are, whatever the file holds."""
    return holds_linear_color(image) and image.alpha_mode in ("STRAIGHT", "PREMUL")


def color_space(image: Image) -> Any:
    return image.colorspace_settings


def scene_linear() -> str:
    """The name of the colour space that Blender works in."""
    probe = bpy.data.images.new("LDM3D Probe", 1, 1, float_buffer=True)
    name: str = color_space(probe).name
    bpy.data.images.remove(probe)
    return name


def from_array(name: str, values: Floats, is_data: bool = False) -> Image:
    """A new, unsaved float image of linear (height, width, 1, 3 or 4) values."""
    height, width, channels = values.shape
    image = bpy.data.images.new(name, width, height, alpha=channels == 4, float_buffer=True, is_data=is_data)
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., : max(channels, 3)] = values[::-1]
    buffer: Any = image.pixels
    buffer.foreach_set(rgba.ravel())
    return image
