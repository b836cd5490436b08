"""From a file of any format to an upright picture of its own values."""

import math
import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageOps

from ...errors import UserError
from . import openimageio
from .headers import NPY, NPZ, check_limit, open_picture, refusing_damage, signature
from .picture import Picture, in_srgb

# A PNG's gamma within this of 1/2.2 stands for sRGB.
SRGB_GAMMA, GAMMA_ROUNDING = 1 / 2.2, 0.02
# XMP writes a property as an attribute or as an element.
_GPANO = re.compile(rb"GPano:(\w+)Pixels\s*[=>]\s*[\"']?(-?\d{1,9})")
_GPANO_POSE = re.compile(rb"GPano:Pose(Pitch|Roll)Degrees\s*[=>]\s*[\"']?\s*([-+]?\d{1,3}(?:\.\d+)?)")
_DEPTH_NAME = re.compile("depth|disp|distance", re.IGNORECASE)


def decode(path: Path) -> Picture:
    with refusing_damage(path):
        if image := open_picture(path):
            with image:
                check_limit(path, *image.size)
                return _from_pillow(path, image)
        if signature(path).startswith(NPY):
            return _from_array(path, np.load(path, mmap_mode="r"))
        if signature(path).startswith(NPZ):
            return _from_archive(path)
        return openimageio.read(path)


def _from_pillow(path: Path, image: Image.Image) -> Picture:
    profile, gamma = image.info.get("icc_profile"), image.info.get("gamma")
    if profile or "srgb" in image.info or not gamma or abs(gamma - SRGB_GAMMA) < GAMMA_ROUNDING:
        gamma = None
    # Of 16-bit colour, Pillow keeps only the high bytes.
    if image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", "")):
        return replace(openimageio.read(path), icc_profile=profile, gamma=gamma)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "CMYK":
        return Picture(path.name, np.asarray(in_srgb(image, profile)))
    xmp = xmp if isinstance(xmp := image.info.get("xmp"), bytes) else b""
    covered, angles = _covered(image, xmp), dict(_GPANO_POSE.findall(xmp))
    pose = float(angles.get(b"Pitch", 0)), float(angles.get(b"Roll", 0))
    if not (image.mode in ("L", "LA", "RGB", "RGBA", "I", "F") or image.mode.startswith("I;16")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    values = _native(np.atleast_3d(np.asarray(image)))
    return Picture(path.name, values, icc_profile=profile, gamma=gamma, covered=covered, pose=pose)


def _covered(image: Image.Image, xmp: bytes) -> tuple[float, ...] | None:
    """The part of the sphere that the GPano tags in a picture's XMP give it, if that is not all of it."""
    tags = {name: int(value) for name, value in _GPANO.findall(xmp)}
    names = (b"CroppedAreaLeft", b"CroppedAreaTop", b"CroppedAreaImageWidth", b"CroppedAreaImageHeight")
    if not (whole := tags.get(b"FullPanoWidth")) or any(name not in tags for name in names):
        return None
    left, top, width, height = (tags[name] for name in names)
    # The tags' specification allows a picture to be scaled afterwards, but not cropped.
    if not height or not math.isclose(width / height, image.width / image.height, rel_tol=0.02):
        return None
    # Some phones give the height of their own band as the full one; pixels are square either way.
    top += (whole // 2 - tags.get(b"FullPanoHeight", whole // 2)) // 2
    wide, tall = min(width / whole, 1), min(2 * height / whole, 1)
    return (
        (left / whole % 1, min(max(2 * top / whole, 0), 1 - tall), wide, tall) if wide * tall < 0.99 else None
    )


def _from_archive(path: Path) -> Picture:
    """The one picture among an .npz file's arrays, or the one of several that is named as depth."""
    with ZipFile(path) as archive:
        shapes = {}
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                is_first_version = np.lib.format.read_magic(file) == (1, 0)
                formats = np.lib.format
                read_header = (
                    formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
                )
                shapes[name] = sorted([1, 1, *read_header(file)[0]])
        # Smaller arrays are camera matrices and the like.
        names = [name for name, shape in shapes.items() if shape[-2] > 4]
        if len(names) > 1:
            names = [name for name in names if _DEPTH_NAME.search(name)]
        if len(names) != 1:
            raise UserError(
                f"{path.name} does not hold one picture: its arrays are {', '.join(shapes)[:200] or 'none'}.",
                'Save the depth alone, or under the name "depth".',
            )
        *channels, height, width = shapes[names[0]]
        check_limit(path, width, height * math.ceil(math.prod(channels) / 4))
        with archive.open(names[0]) as file:
            return _from_array(path, np.lib.format.read_array(file))


def _from_array(path: Path, array: np.ndarray) -> Picture:
    array = array.squeeze()
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = np.moveaxis(array, 0, -1)
    if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "uif":
        raise UserError(
            f"{path.name} holds {array.dtype} values of shape {array.shape}, not a picture.",
            "Save numbers of shape (height, width).",
        )
    check_limit(path, array.shape[1], array.shape[0])
    return Picture(path.name, _native(np.array(array)))


def _native(values: np.ndarray) -> np.ndarray:
    return values.astype(values.dtype.newbyteorder("="), copy=False)
