"""The equirectangular grid that every stage works on, and filters that wrap around it.

Depth is held as nearness, 1 / metres: it is linear across a plane, and a difference in nearness times
the head's travel is the parallax in radians.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..planes import BILINEAR, PANORAMA, resize
from ..rgbd import Bytes
from ..sphere import Floats

Ints = NDArray[np.intp]
Map = TypeVar("Map", bound=NDArray[Any])

MIN_WIDTH = 256
MAX_WIDTH = 2048


def grid_width(picture_width: int) -> int:
    """A power of two, so that triangles can be halved down to single pixels."""
    return min(max(1 << (picture_width - 1).bit_length(), MIN_WIDTH), MAX_WIDTH)


def resized_map(values: Floats, width: int) -> Floats:
    """A (height, width) map resampled to `width` by half of it, across the seam too."""
    shape = width // 2, width
    return values if values.shape == shape else resize(values, shape, PANORAMA, BILINEAR)


def resized_picture(picture: Bytes, width: int) -> Bytes:
    if picture.shape[:2] == (width // 2, width):
        return picture
    image = Image.fromarray(picture).resize((width, width // 2), BILINEAR, reducing_gap=1)
    return np.asarray(image)


def shifted(values: Map, down: int, right: int) -> Map:
    """Each pixel takes the value `down` rows below and `right` columns to the right of it."""
    result: Any = np.roll(values, -right, axis=1) if right else values
    if down:
        result = result[np.clip(np.arange(len(values)) + down, 0, len(values) - 1)]
    moved: Map = result
    return moved


def spread(values: Map, radius: int, combine: Callable[[Map, Map], Map]) -> Map:
    """The minimum, maximum or logical or over a square of 2 * radius + 1 pixels."""
    covered = 0
    while covered < radius:
        step = min(covered + 1, radius - covered)
        values = combine(values, combine(shifted(values, 0, step), shifted(values, 0, -step)))
        values = combine(values, combine(shifted(values, step, 0), shifted(values, -step, 0)))
        covered += step
    return values


def closed(values: Floats, radius: int) -> Floats:
    """Without the dips that a square of 2 * radius + 1 pixels does not fit into."""
    return spread(spread(values, radius, np.maximum), radius, np.minimum)


def blurred(values: Floats, radius: int) -> Floats:
    """A tent filter that reaches `radius` pixels."""
    covered = 0
    while covered < radius:
        step = min(covered + 1, radius - covered)
        values = 2 * values + shifted(values, 0, step) + shifted(values, 0, -step)
        values = 2 * values + shifted(values, step, 0) + shifted(values, -step, 0)
        values /= 16
        covered += step
    return values


def enlarged(values: Map, factor: int) -> Map:
    """Each pixel repeated over a square."""
    result: Any = values.repeat(factor, axis=1).repeat(factor, axis=0)
    repeated: Map = result
    return repeated


def pixel_at(shape: tuple[int, ...], rows: Ints, columns: Ints) -> Ints:
    """Flat indices, wrapped at the seam and held at the poles."""
    return np.clip(rows, 0, shape[0] - 1) * shape[1] + columns % shape[1]
