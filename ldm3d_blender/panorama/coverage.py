"""Which part of the sphere a partial panorama covers."""

from collections.abc import Sequence

import numpy as np

from ..imaging.arrays import Floats
from .rgbd import Facts

HEIGHT = 512


def filled_mask(facts: Facts) -> Floats | None:
    """What importing made up around a partial panorama; None for a whole one."""
    if not facts.covered:
        return None
    return (inset(facts.covered, HEIGHT, 2 * HEIGHT) < 0).astype(np.float32)


def inset(covered: Sequence[float], height: int, width: int) -> Floats:
    """Degrees of latitude or longitude from each pixel in to the nearest cut edge of a partial panorama,
    negative outside it. `covered` is its left, top, width and height, as shares of the whole."""
    left, top, wide, tall = covered
    across = ((np.arange(width) + 0.5) / width - left - wide / 2 + 0.5) % 1 - 0.5
    down = (np.arange(height)[:, None] + 0.5) / height
    sides = np.where(wide < 1, 360 * (wide / 2 - abs(across)), np.inf)
    above = np.where(top > 0, 180 * (down - top), np.inf)
    below = np.where(top + tall < 1, 180 * (top + tall - down), np.inf)
    return np.minimum(sides, np.minimum(above, below), dtype=np.float32)
