"""The equirectangular projection: the axes, and the way between directions and pixels.

One unit is one metre and +Z is up, as in Blender. The floor is at height 0 and the eye is above the
origin. A panorama's centre column is straight ahead, +Y, and columns to its right turn toward +X, so
nothing is mirrored from inside. Row 0 is the zenith.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..imaging.arrays import Floats, Ints, Size

EYE_HEIGHT = 1.6


def longitudes(width: int) -> Floats:
    """Radians to the right of straight ahead, at each column's centre."""
    return (((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi).astype(np.float32)


def latitudes(height: int) -> Floats:
    """Radians above the horizon, at each row's centre."""
    return ((0.5 - (np.arange(height) + 0.5) / height) * np.pi).astype(np.float32)


def direction(longitude: ArrayLike, latitude: ArrayLike) -> Floats:
    """Unit vectors, shape (..., 3), for angles that broadcast together."""
    level = np.cos(latitude)
    axes = np.broadcast_arrays(level * np.sin(longitude), level * np.cos(longitude), np.sin(latitude))
    return np.stack(axes, axis=-1).astype(np.float32, copy=False)


def pixel_directions(height: int, width: int) -> Floats:
    """The direction through each pixel's centre, shape (height, width, 3)."""
    return direction(longitudes(width), latitudes(height)[:, None])


def uv_direction(uv: Floats) -> Floats:
    """Directions for Blender's texture coordinates, (..., 2), whose v is 0 at the bottom of the picture."""
    return direction((uv[..., 0] - 0.5) * 2 * np.pi, (uv[..., 1] - 0.5) * np.pi)


def direction_uv(directions: Floats) -> Floats:
    """The inverse of `uv_direction`; the vectors need not have unit length."""
    x, y, z = np.moveaxis(directions, -1, 0)
    u, v = np.arctan2(x, y) / (2 * np.pi) + 0.5, np.arctan2(z, np.hypot(x, y)) / np.pi + 0.5
    return np.stack([u, v], axis=-1).astype(np.float32, copy=False)


def pixel_coordinates(directions: NDArray[Any], size: Size) -> tuple[Floats, Floats]:
    """Pixels across and down from the top left corner of a panorama of `size`, for directions (..., 3)."""
    u, v = np.moveaxis(direction_uv(directions), -1, 0)
    return u * size[1], (1 - v) * size[0]


def pixel_indices(directions: NDArray[Any], size: Size) -> tuple[Ints, Ints]:
    """The row and the column of the pixel in each direction, which index a panorama of `size`."""
    x, y = pixel_coordinates(directions, size)
    return y.astype(np.intp).clip(0, size[0] - 1), x.astype(np.intp) % size[1]
