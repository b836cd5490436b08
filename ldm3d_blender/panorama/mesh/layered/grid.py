"""The equirectangular grid that every stage works on.

Depth is held as disparity, 1 / metres: it is linear across a plane, and a difference in disparity times
the head's travel is the parallax in radians.
"""

import numpy as np
from PIL import Image

from ....imaging.arrays import PANORAMA, Bytes, Floats, Ints
from ....imaging.resample import BILINEAR, resize

MIN_WIDTH = 256
MAX_WIDTH = 2048


def grid_width(picture_width: int) -> int:
    """A power of two, so that triangles can be halved down to single pixels."""
    return min(max(1 << (picture_width - 1).bit_length(), MIN_WIDTH), MAX_WIDTH)


def resized_map(values: Floats, width: int) -> Floats:
    """A (height, width) map resampled to `width` by half of it, across the seam too."""
    return (
        values if values.shape == (size := (width // 2, width)) else resize(values, size, PANORAMA, BILINEAR)
    )


def resized_picture(picture: Bytes, width: int) -> Bytes:
    if picture.shape[:2] == (width // 2, width):
        return picture
    image = Image.fromarray(picture).resize((width, width // 2), BILINEAR, reducing_gap=1)
    return np.asarray(image)


def pixel_at(shape: tuple[int, ...], rows: Ints, columns: Ints) -> Ints:
    """Flat indices, wrapped at the seam and held at the poles."""
    return np.clip(rows, 0, shape[0] - 1) * shape[1] + columns % shape[1]
