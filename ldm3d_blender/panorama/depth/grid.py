"""Resampling and filtering of equirectangular maps, (height, width), that leave outlines sharp."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..planes import BILINEAR, Joins, Mask, resize
from ..sphere import Floats, latitudes

BYTE_STEP = 1 / 255


def degrees_up(height: int) -> Floats:
    return np.degrees(latitudes(height))


def band(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """The rows between two latitudes, in degrees."""
    latitude = degrees_up(len(values))
    return np.asarray(values[(latitude >= low) & (latitude <= high)])


def share(mask: Mask, low: float = -90, high: float = 90) -> float:
    """How much of the sphere's area between two latitudes `mask` covers, from 0 to 1."""
    area = np.cos(latitudes(len(mask)))
    return float(np.average(band(mask, low, high).mean(axis=1), weights=band(area, low, high)))


def ramp(values: ArrayLike, start: float, end: float) -> Floats:
    """0 at `start`, 1 at `end`, and smooth between."""
    along = ((np.asarray(values, np.float32) - start) / np.float32(end - start)).clip(0, 1)
    return np.asarray(along * along * (3 - 2 * along), np.float32)


def picks(side: int, count: int) -> NDArray[np.intp]:
    """`count` evenly spread indices into an axis of length `side`."""
    return ((np.arange(count) + 0.5) * side / count).astype(np.intp)


def sampled(values: np.ndarray, height: int) -> np.ndarray:
    """The pixels nearest to a grid of `height` by twice that."""
    return np.asarray(values[picks(len(values), height)[:, None], picks(values.shape[1], 2 * height)])


def thinned(values: np.ndarray, height: int = 180) -> np.ndarray:
    """At most `height` rows of a map, for taking measurements quickly."""
    return sampled(values, min(height, len(values)))


def averaged(values: Floats, height: int = 180) -> Floats:
    """As `thinned`, but each pixel is a mean of those around it, so that grain sways no measurement."""
    height = min(height, len(values))
    return resize(values, (height, 2 * height), Joins(), BILINEAR)


def neighbours(values: np.ndarray, axis: int, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The values `step` pixels before and after each one: round the seam, but not past a pole."""
    if axis == 1:
        return np.roll(values, step, axis=1), np.roll(values, -step, axis=1)
    padded = np.pad(values, ((step, step), (0, 0)), mode="edge")
    return padded[: -2 * step], padded[2 * step :]


def grown(mask: Mask, steps: int = 1) -> Mask:
    for axis in (0, 1) * steps:
        before, after = neighbours(mask, axis)
        mask = mask | before | after
    return mask


def despeckled(values: Floats, step: int = 1) -> Floats:
    """The median of three along each axis, which removes what is thinner than `step` pixels."""
    for axis in (0, 1):
        before, after = neighbours(values, axis, step)
        values = np.clip(values, np.minimum(before, after), np.maximum(before, after))
    return values


def blurred(values: Floats, radius: float) -> Floats:
    """A bell-shaped blur, reaching about twice `radius` pixels. This one does cross outlines."""
    step = 1
    while step <= max(1, radius * 1.5):
        for axis in (0, 1):
            values = (np.add(*neighbours(values, axis, step)) + 2 * values) / 4
        step *= 2
    return values


def windows(line: np.ndarray, radius: float) -> np.ndarray:
    """Each entry of a 1-D array with those within `radius` entries of it, mirrored at the ends."""
    reach = max(1, round(radius))
    return np.lib.stride_tricks.sliding_window_view(np.pad(line, reach, mode="symmetric"), 2 * reach + 1)


def resampled(values: Floats, height: int) -> Floats:
    """Values in [0, 1] at `height` by twice that. Zeros, and the two sides of an outline, never mix."""
    for axis, count in enumerate((height, 2 * height)):
        side = values.shape[axis]
        if side == count:
            continue
        position = ((np.arange(count) + 0.5) * side / count - 0.5).clip(0, side - 1)
        first = position.astype(int)
        before, after = values.take(first, axis), values.take(np.minimum(first + 1, side - 1), axis)
        along = np.expand_dims(position - first, 1 - axis).astype(np.float32)
        is_outline = abs(after - before) > 0.1 * np.minimum(before, after)
        values = np.where(is_outline, np.where(along < 0.5, before, after), before + along * (after - before))
    return values


def is_eight_bit(values: Floats) -> bool:
    levels = thinned(values) / BYTE_STEP
    return bool(np.nanmax(abs(levels - levels.round()), initial=0) < 0.001)


def without_terraces(values: Floats) -> Floats:
    """8-bit values made smooth. Slopes and outlines pass unchanged, and nothing moves by over one level."""
    smooth = values.copy()
    # The widest terraces, some 15° across, are at the poles; each pass reaches twice as far as the last.
    widest = int(np.log2(len(values) / 16))
    for step in (*2 ** np.arange(widest + 1), 3, 1):
        for axis in (0, 1):
            bend = np.add(*neighbours(smooth, axis, step)) * np.float32(0.5) - smooth
            # Rounding bends a surface by under a level, and JPEG noise by a little more, but only nearby.
            limit = np.float32(BYTE_STEP * (2 if step < 4 else 0.8))
            smooth += np.nan_to_num(bend * (1 - abs(bend) / limit).clip(0, 0.5), copy=False)
    # Smoothing flattens curves a little. Rounding errors average to zero, so what is left is that loss.
    change = (smooth - values).clip(-BYTE_STEP, BYTE_STEP)
    loss = blurred(np.nan_to_num(change), 2**widest / 2)
    return np.asarray(values + (change - loss).clip(-BYTE_STEP, BYTE_STEP))
