"""What can be told of a file without decoding it, in any process."""

import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import commonprefix
from pathlib import Path
from zipfile import BadZipFile

from PIL import Image, ImageFile, UnidentifiedImageError

from ...errors import UserError

# Under Pillow's own limit of 179 megapixels, so that whatever is imported can be opened again.
MAX_WIDTH, MAX_HEIGHT = 18_000, 9_000

NPY, NPZ = b"\x93NUMPY", b"PK\3\4"
# OpenEXR, Radiance HDR, and TIFF and BigTIFF in both byte orders.
_OPENIMAGEIO = (b"\x76\x2f\x31\x01", b"#?", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC = (b"ftyphei", b"ftyphev", b"ftypmif1")
# Naming the formats keeps Pillow from handing a file to outside programs, as it does with PostScript.
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM", "TGA")
# File names that say what a file is, and not what it shows.
_GENERIC = re.compile(
    r"(colou?r|rgb[ad]?|image|img|pano(rama)?|equirect\w*|skybox|cubemap|[\W_\d]"
    r"|front|back|left|right|up|down|top|bottom|(p|n|pos|neg)[xyz])*",
    re.IGNORECASE,
)


def title(*paths: Path) -> str:
    """What the files' names share; or their folder's name, if that is something like "color" or "1"."""
    name = commonprefix([path.stem for path in paths]).rstrip("_-. ")  # noqa: RUF071
    return (_GENERIC.fullmatch(name) and paths[0].resolve().parent.name) or name


def check_size(path: Path) -> tuple[int, int] | None:
    """Width and height, or None for a format that only the worker opens.

    Refuses a file that is no picture, or is past the size limit.
    """
    with refusing_damage(path):
        if not (image := open_picture(path)):
            return None
        with image:
            check_limit(path, *image.size)
            return image.size


def check_limit(path: Path, width: int, height: int) -> None:
    if width * height > MAX_WIDTH * MAX_HEIGHT:
        raise _too_large(path, f"{width}×{height} pixels")
    if min(width, height) < 1:
        raise UserError(f"{path.name} has no pixels.", "Choose another file.")


def signature(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(12)
    except OSError as error:
        raise UserError(f"Cannot open {path}: {error.strerror}.", "Check the name of the file.") from error


def open_picture(path: Path) -> ImageFile.ImageFile | None:
    """None for a format that NumPy or OpenImageIO reads in Pillow's place."""
    start = signature(path)
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError as error:
        if start.startswith((NPY, NPZ, *_OPENIMAGEIO)):
            return None
        if start.startswith(_HEIC, 4):
            raise UserError(
                f"{path.name} is a HEIC picture, which cannot be read.", "Export it as a JPEG."
            ) from error
        raise UserError(
            f"{path.name} is not a picture that can be read.",
            "Use a PNG, JPEG, TIFF, WebP, EXR, HDR, NPY or NPZ file.",
        ) from error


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
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        KeyError,
        struct.error,
        BadZipFile,
        zlib.error,
    ) as error:
        raise UserError(f"{path.name} is damaged or cut short.", "Save or download it again.") from error


def _too_large(path: Path, size: str) -> UserError:
    return UserError(
        f"{path.name} is {size}: the limit is {MAX_WIDTH}×{MAX_HEIGHT}, or {MAX_WIDTH * MAX_HEIGHT // 10**6} "
        "megapixels.",
        "Scale it down; headsets show no more than 8192×4096.",
    )
