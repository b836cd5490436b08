"""Resizing and filling single float32 channels, (height, width), whose edges may join."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .sphere import Floats

Mask = NDArray[np.bool_]
# Height, then width.
Shape = tuple[int, ...]

BOX, BILINEAR = Image.Resampling.BOX, Image.Resampling.BILINEAR
BICUBIC, LANCZOS = Image.Resampling.BICUBIC, Image.Resampling.LANCZOS
LANCZOS_REACH = 3


class Joins(NamedTuple):
    """Whether the top edge continues at the bottom, and the left edge at the right."""

    y: bool = False
    x: bool = False


PANORAMA = Joins(x=True)


def padded(plane: Floats, joins: Joins, border: int = 1) -> Floats:
    """With a border: the opposite edge where it joins, and otherwise the same edge again."""
    plane = np.pad(plane, ((border, border), (0, 0)), "wrap" if joins.y else "edge")
    return np.pad(plane, ((0, 0), (border, border)), "wrap" if joins.x else "edge")


def resize(plane: Floats, shape: Shape, joins: Joins, kernel: Image.Resampling = LANCZOS) -> Floats:
    """A new plane. The kernel reaches across the edges that join."""
    top, left = (
        math.ceil(LANCZOS_REACH * max(old / new, 1)) if join else 0
        for old, new, join in zip(plane.shape, shape, joins, strict=True)
    )
    box = left, top, left + plane.shape[1], top + plane.shape[0]
    picture = Image.fromarray(np.pad(plane, ((top, top), (left, left)), "wrap"))
    return np.array(picture.resize((shape[1], shape[0]), kernel, box))


def coarse(plane: Floats, cell: float, joins: Joins) -> Floats:
    """What a picture with one pixel for every `cell` would keep of the plane, at the plane's own size."""
    small = tuple(math.ceil(side / cell) for side in plane.shape)
    return resize(resize(plane, small, joins), plane.shape, joins)


def extremes(plane: Floats, side: int) -> tuple[Floats, Floats]:
    """The least and the greatest of each square of `side`; the planes come out `side - 1` smaller."""
    low = high = plane
    for _ in range(side - 1):
        low, high = np.minimum(low[1:], low[:-1]), np.maximum(high[1:], high[:-1])
        low, high = np.minimum(low[:, 1:], low[:, :-1]), np.maximum(high[:, 1:], high[:, :-1])
    return low, high


def local_range(plane: Floats, shape: Shape, joins: Joins) -> tuple[Floats, Floats]:
    """Continuous planes of `shape` that lie below and above the pixels around each place."""
    low, high = extremes(padded(plane, joins), 3)
    return resize(low, shape, joins, BILINEAR), resize(high, shape, joins, BILINEAR)


def filled(plane: Floats, known: Mask, joins: Joins, relax: int = 0) -> Floats:
    """The `known` values, continued over the rest; 0 if there are none.

    `relax` rounds of smoothing at each scale make the continuation meet the known values without a step.
    """
    if known.all():
        return plane
    plane = np.where(known, plane, np.float32(0))
    if not known.any():
        return plane
    half = tuple((side + 1) // 2 for side in plane.shape)
    total, share = (resize(each, half, joins, BOX) for each in (plane, known.astype(np.float32)))
    guess = filled(np.asarray(total / np.maximum(share, 1e-6), np.float32), share > 0, joins, relax)
    plane = np.where(known, plane, resize(guess, plane.shape, joins, BILINEAR))
    for _ in range(relax):
        wide = padded(plane, joins)
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        plane = np.where(known, plane, (plane + around) / 5)
    return plane


def joined_edges(planes: list[Floats]) -> Joins:
    """The axes along which every plane continues across its edge about as smoothly as beside it."""
    return Joins(all(map(_rows_join, planes)), all(_rows_join(plane.T) for plane in planes))


def _rows_join(plane: Floats) -> bool:
    if len(plane) < 8:
        return False
    steps = np.abs(np.diff(plane[np.arange(-4, 4)], axis=0)).mean(axis=1)
    # Lenient: JPEG blocks and mortar lines end on the edge, and a needless join costs only one pixel.
    return bool(steps[3] <= 2.5 * np.delete(steps, 3).mean() + 0.03 * plane[::4, ::4].std())
