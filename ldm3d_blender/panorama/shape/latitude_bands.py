"""Measuring bands of latitude in equirectangular maps, (height, width)."""

import numpy as np

from ...imaging.arrays import Floats, Mask
from ...imaging.resample import BILINEAR, resize
from ..sphere import latitudes

# Degrees up: where a place shows its sky or its ceiling, and where its walls and what they hold up.
OVERHEAD, WALLS = (35, 90), (5, 70)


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


def averaged(values: Floats, height: int = 180) -> Floats:
    """As `subsample`, but each pixel is a mean of those around it, so that grain sways no measurement."""
    height = min(height, len(values))
    return resize(values, (height, 2 * height), "none", BILINEAR)
