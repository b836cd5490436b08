"""Continuing a plane: over its holes, and across its edges."""

import numpy as np

from .arrays import Floats, Mask, Wrap
from .filters import padded
from .resample import BILINEAR, BOX, resize


def push_pull(plane: Floats, known: Mask, wrap: Wrap, relax: int = 0) -> Floats:
    """The `known` values, continued over the rest by push-pull interpolation; 0 if there are none.

    `relax` rounds of smoothing at each scale make the continuation meet the known values without a step.
    """
    if known.all():
        return plane
    plane = np.where(known, plane, np.float32(0))
    if not known.any():
        return plane
    half = tuple((side + 1) // 2 for side in plane.shape)
    total, share = (resize(each, half, wrap, BOX) for each in (plane, known.astype(np.float32)))
    guess = push_pull(np.asarray(total / np.maximum(share, 1e-6), np.float32), share > 0, wrap, relax)
    plane = np.where(known, plane, resize(guess, plane.shape, wrap, BILINEAR))
    for _ in range(relax):
        wide = padded(plane, wrap)
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        plane = np.where(known, plane, (plane + around) / 5)
    return plane


def wrapping_edges(planes: list[Floats]) -> Wrap:
    """The axes along which every plane continues across its edge about as smoothly as beside it."""
    x, y = all(_rows_join(plane.T) for plane in planes), all(map(_rows_join, planes))
    return ("xy" if y else "x") if x else "y" if y else "none"


def _rows_join(plane: Floats) -> bool:
    if len(plane) < 8:
        return False
    steps = np.abs(np.diff(plane[np.arange(-4, 4)], axis=0)).mean(axis=1)
    # Lenient: JPEG blocks and mortar lines end on the edge, and a needless join costs only one pixel.
    return bool(steps[3] <= 2.5 * np.delete(steps, 3).mean() + 0.03 * plane[::4, ::4].std())
