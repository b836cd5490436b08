"""Resampling of (height, width) float32 planes whose edges may wrap."""

import math
from typing import cast

import cv2
import numpy as np
from PIL import Image

from .arrays import Floats, Ints, Size, Wrap
from .filters import Map, dilate, erode, padded

BOX, BILINEAR = Image.Resampling.BOX, Image.Resampling.BILINEAR
BICUBIC, LANCZOS = Image.Resampling.BICUBIC, Image.Resampling.LANCZOS
LANCZOS_REACH = 3
# OpenCV addresses a row with 16 bits.
_REMAP_ROW = 4096


def resize(plane: Floats, size: Size, wrap: Wrap, kernel: Image.Resampling = LANCZOS) -> Floats:
    """A new, antialiased plane. The kernel reaches across the edges that wrap."""
    top, left = (
        math.ceil(LANCZOS_REACH * max(old / new, 1)) if axis in wrap else 0
        for old, new, axis in zip(plane.shape, size, "yx", strict=True)
    )
    box = left, top, left + plane.shape[1], top + plane.shape[0]
    picture = Image.fromarray(np.pad(plane, ((top, top), (left, left)), "wrap"))
    return np.array(picture.resize((size[1], size[0]), kernel, box))


def low_pass(plane: Floats, cell: float, wrap: Wrap) -> Floats:
    """What a picture with one pixel for every `cell` would keep of the plane, at the plane's own size."""
    places = np.arange(1 - (reach := math.ceil(LANCZOS_REACH * cell)), reach) / cell
    kernel = np.sinc(places) * np.sinc(places / LANCZOS_REACH)
    kernel /= kernel.sum()
    return cast(
        Floats, cv2.sepFilter2D(padded(plane, wrap, reach), -1, kernel, kernel)[reach:-reach, reach:-reach]
    )


def local_range(plane: Floats, size: Size, wrap: Wrap) -> tuple[Floats, Floats]:
    """Continuous planes of `size` that lie below and above the pixels around each place."""
    low, high = (resize(extreme(plane, 1, wrap), size, wrap, BILINEAR) for extreme in (erode, dilate))
    return low, high


def bilinear(picture: Floats, x: Floats, y: Floats, wrap: Wrap = "none") -> Floats:
    """A picture of up to four channels, at places measured in pixels from its top left corner."""
    rows = x.size // _REMAP_ROW + 1
    across, down = (np.resize(each + 0.5, (rows, _REMAP_ROW)).astype(np.float32) for each in (x, y))
    values = cv2.remap(padded(picture, wrap), across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cast(Floats, values.reshape(across.size, -1)[: x.size].reshape(x.shape + picture.shape[2:]))


def resize_keeping_steps(plane: Floats, size: Size, wrap: Wrap, least_step: float) -> Floats:
    """Edge-preserving: bilinear within a surface, and one side's own value at a step. See `_snap`."""
    if plane.shape == size:
        return plane
    high, wide = np.divide(plane.shape, size)
    to_source = np.array([[wide, 0, (wide + 1) / 2], [0, high, (high + 1) / 2]])
    smooth = cv2.warpAffine(
        padded(plane, wrap), to_source, size[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    x, y = (np.arange(size[1]) + 0.5) * wide, (np.arange(size[0])[:, None] + 0.5) * high
    return _snap(cast(Floats, smooth), plane, x, y, wrap, least_step)


def sample_keeping_steps(plane: Floats, x: Floats, y: Floats, wrap: Wrap, least_step: float) -> Floats:
    """As `resize_keeping_steps`, at the places that `bilinear` takes."""
    return _snap(bilinear(plane, x, y, wrap), plane, x, y, wrap, least_step)


def _snap(smooth: Floats, plane: Floats, x: np.ndarray, y: np.ndarray, wrap: Wrap, least: float) -> Floats:
    """Where four pixels differ by the share `least`, a value between them becomes the closest of the four.

    Values are not negative, and a zero never mixes with any other.
    """
    wide, square = padded(plane, wrap, 2), np.ones((2, 2), np.uint8)
    low, high = (extreme(wide, square, anchor=(0, 0)) for extreme in (cv2.erode, cv2.dilate))
    # On a slope, however steep, a square of 2 spans a third of what the square of 4 around it does.
    is_sudden = high - low > 0.4 * (dilate(high) - erode(low))
    is_step = (high - low > least * high) & (is_sudden | (low == 0))
    rows, columns = np.broadcast_arrays((y + 1.5).astype(int), (x + 1.5).astype(int))
    at = np.nonzero(is_step[rows, columns])
    around = np.stack([wide[rows[at] + down, columns[at] + right] for down, right in np.ndindex(2, 2)])
    smooth[at] = np.take_along_axis(around, abs(around - smooth[at]).argmin(axis=0)[None], axis=0)[0]
    return smooth


def spaced_indices(side: int, count: int) -> Ints:
    """`count` evenly spread indices into an axis of length `side`."""
    return ((np.arange(count) + 0.5) * side / count).astype(np.intp)


def nearest(values: Map, height: int) -> Map:
    """The pixels nearest to a grid of `height` by twice that."""
    return cast(
        Map, values[spaced_indices(len(values), height)[:, None], spaced_indices(values.shape[1], 2 * height)]
    )


def subsample(values: Map, height: int = 180) -> Map:
    """At most `height` rows of a map, for taking measurements quickly."""
    return nearest(values, min(height, len(values)))


def repeat_pixels(values: Map, factor: int) -> Map:
    return cast(Map, values.repeat(factor, axis=1).repeat(factor, axis=0))
