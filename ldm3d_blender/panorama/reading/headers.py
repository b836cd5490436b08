"""What a file is and how large, from its first bytes alone."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from ...errors import UserError

# Under Pillow's own limit of 179 megapixels, so that whatever is imported can be opened again.
MAX_WIDTH, MAX_HEIGHT = 18_000, 9_000

EXR, RADIANCE, NPY, TIFF = b"\x76\x2f\x31\x01", b"#?", b"\x93NUMPY", (b"II*\0", b"MM\0*")
# Naming the formats keeps Pillow from handing a file to outside programs, as it does with PostScript.
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM", "TGA")


def needs_blender(path: Path) -> bool:
    """Whether only Blender can decode the file: EXR, Radiance HDR, and TIFF with several float channels."""
    start = signature(path)
    if start.startswith(TIFF):
        with refusing_damage(path):
            try:
                open_picture(path).close()
            except UnidentifiedImageError:
                return True
    return start.startswith((EXR, RADIANCE))


def check_size(path: Path) -> tuple[int, int]:
    """Width and height. Refuses a file that is no picture, or is past the size limit, without decoding it."""
    with refusing_damage(path):
        width, height = _size(path)
    if width * height > MAX_WIDTH * MAX_HEIGHT:
        raise _too_large(path, f"{width}×{height} pixels")
    if min(width, height) < 1:
        raise UserError(f"{path.name} has no pixels.", "Choose another file.")
    return width, height


def signature(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(8)
    except OSError as error:
        raise UserError(f"Cannot open {path}: {error.strerror}.", "Check the name of the file.") from error


def open_picture(path: Path) -> ImageFile.ImageFile:
    return Image.open(path, formats=FORMATS)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turns the many ways in which decoders fail into one message."""
    try:
        with warnings.catch_warnings():
            # Our own limit applies, and odd metadata is no reason to trouble anyone.
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            warnings.simplefilter("ignore", UserWarning)
            yield
    except Image.DecompressionBombError as error:
        raise _too_large(path, "too large") from error
    except UnidentifiedImageError as error:
        raise UserError(
            f"{path.name} is not a picture that can be read.",
            "Use a PNG, JPEG, TIFF, WebP, EXR, HDR or NPY file.",
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, KeyError, struct.error) as error:
        raise UserError(f"{path.name} is damaged or cut short.", "Save or download it again.") from error


def open_array(path: Path) -> np.ndarray:
    """An .npy file as (height, width, channels), mapped and not yet read."""
    array = np.load(path, mmap_mode="r").squeeze()
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = np.moveaxis(array, 0, -1)
    if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "uif":
        raise UserError(
            f"{path.name} holds {array.dtype} values of shape {array.shape}, not a picture.",
            "Save numbers of shape (height, width).",
        )
    return np.asarray(array)


def _size(path: Path) -> tuple[int, int]:
    start = signature(path)
    if start.startswith(NPY):
        height, width = open_array(path).shape[:2]
        return width, height
    for magic, read in ((EXR, _exr_size), (RADIANCE, _radiance_size), (TIFF, _tiff_size)):
        if start.startswith(magic):
            with path.open("rb") as file:
                return read(file)
    with open_picture(path) as picture:
        return picture.size


def _exr_size(file: BinaryIO) -> tuple[int, int]:
    """After the magic number and version come attributes: name, type, length and value."""
    file.seek(8)
    while True:
        at = file.tell()
        name, kind, _ = file.read(600).split(b"\0", 2)
        file.seek(at + len(name) + len(kind) + 2)
        (length,) = struct.unpack("<I", file.read(4))
        if name == b"dataWindow":
            left, top, right, bottom = struct.unpack("<4i", file.read(16))
            return right - left + 1, bottom - top + 1
        if not name:
            raise ValueError("the header has no data window")
        file.seek(length, 1)


def _radiance_size(file: BinaryIO) -> tuple[int, int]:
    sides = re.search(rb"\n\r?\n[-+]Y +(\d+) +[-+]X +(\d+)", file.read(65536))
    if not sides:
        raise ValueError("the header has no resolution line")
    return int(sides[2]), int(sides[1])


def _tiff_size(file: BinaryIO) -> tuple[int, int]:
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
    file.seek(tags.next)
    tags.load(file)
    return int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])


def _too_large(path: Path, size: str) -> UserError:
    return UserError(
        f"{path.name} is {size}: the limit is {MAX_WIDTH}×{MAX_HEIGHT}, or {MAX_WIDTH * MAX_HEIGHT // 10**6} "
        "megapixels.",
        "Scale it down; headsets show no more than 8192×4096.",
    )
