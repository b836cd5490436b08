"""Filters of (height, width) maps. Unless told otherwise they wrap at the seam, and hold at the poles."""

from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import PANORAMA, Floats, Wrap

Map = TypeVar("Map", bound=NDArray[Any])


def padded(plane: Map, wrap: Wrap, border: int = 1) -> Map:
    """With a border: the opposite edge where it wraps, and otherwise the same edge again."""
    rows, columns = (cv2.BORDER_WRAP if axis in wrap else cv2.BORDER_REPLICATE for axis in "yx")
    tall = cv2.copyMakeBorder(plane, border, border, 0, 0, rows)
    return cast(Map, cv2.copyMakeBorder(tall, 0, 0, border, border, columns))


def shifted(values: Map, down: int, right: int) -> Map:
    """Each pixel takes the value `down` rows below and `right` columns to the right of it."""
    rolled = np.roll(values, -right, axis=1) if right else values
    return cast(Map, rolled.take(np.arange(len(values)) + down, axis=0, mode="clip") if down else rolled)


def neighbours(values: Map, axis: int, step: int = 1) -> tuple[Map, Map]:
    """The values `step` pixels before and after each one."""
    down, right = (0, step) if axis else (step, 0)
    return shifted(values, -down, -right), shifted(values, down, right)


def dilate(values: Map, radius: int = 1, wrap: Wrap = PANORAMA) -> Map:
    """The greatest value in a square of 2 * radius + 1 pixels."""
    return _morphology(cv2.MORPH_DILATE, values, radius, wrap)


def erode(values: Map, radius: int = 1, wrap: Wrap = PANORAMA) -> Map:
    """The least value in a square of 2 * radius + 1 pixels."""
    return _morphology(cv2.MORPH_ERODE, values, radius, wrap)


def closing(values: Map, radius: int) -> Map:
    """Without the dips that a square of 2 * radius + 1 pixels does not fit into."""
    return erode(dilate(values, radius), radius)


def _morphology(operation: int, values: Map, radius: int, wrap: Wrap) -> Map:
    wide = padded(values.view(np.uint8) if values.dtype == bool else values, wrap, radius)
    result = cv2.morphologyEx(wide, operation, np.ones((2 * radius + 1,) * 2, np.uint8))
    return cast(Map, _cropped(result, radius).view(values.dtype))


def blur(values: Floats, radius: int) -> Floats:
    """A bell-shaped blur of up to four channels, reaching `radius` pixels: the à trous binomial cascade."""
    kernel = np.ones(1)
    while (covered := len(kernel) // 2) < radius:
        gap = [0] * (min(covered + 1, radius - covered) - 1)
        kernel = np.convolve(kernel, [0.25, *gap, 0.5, *gap, 0.25])
    smooth = cv2.sepFilter2D(padded(values, PANORAMA, radius), -1, kernel, kernel)
    return _cropped(smooth, radius).reshape(values.shape)


def _cropped(values: NDArray[Any], border: int) -> NDArray[Any]:
    return np.ascontiguousarray(values[border : len(values) - border, border : values.shape[1] - border])


def despeckle(values: Floats, step: int = 1) -> Floats:
    """The median of three along each axis, which removes what is thinner than `step` pixels."""
    for axis in (0, 1):
        before, after = neighbours(values, axis, step)
        values = np.clip(values, np.minimum(before, after), np.maximum(before, after))
    return values


def windows(line: np.ndarray, radius: float) -> np.ndarray:
    """Each entry of a 1-D array with those within `radius` entries of it, mirrored at the ends."""
    reach = max(1, round(radius))
    return np.lib.stride_tricks.sliding_window_view(np.pad(line, reach, mode="symmetric"), 2 * reach + 1)


def smoothstep(values: ArrayLike, start: float, end: float) -> Floats:
    """0 at `start`, 1 at `end`, and smooth between."""
    along = ((np.asarray(values, np.float32) - start) / np.float32(end - start)).clip(0, 1)
    return np.asarray(along * along * (3 - 2 * along), np.float32)
