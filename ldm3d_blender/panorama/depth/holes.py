"""Filling in where a scanner or a stereo match gave no depth."""

import numpy as np

from .. import planes
from ..sphere import Floats, latitudes
from .grid import degrees_up, despeckled, grown, neighbours, share, thinned

# Gaps up to about this wide lie between a scanner's samples; wider ones are areas that it missed.
SAMPLE_GAP_DEGREES = 2


def filled(distance: Floats, floor: Floats) -> Floats:
    """Distances with each NaN replaced. `floor` is the distance to the floor plane through each pixel."""
    is_hole = np.isnan(distance)
    if not is_hole.any():
        return distance
    steps = max(1, round(SAMPLE_GAP_DEGREES * len(distance) / 360))
    is_void = ~grown(~is_hole, steps)
    latitude = degrees_up(len(distance))[:, None]
    # Scanners are blind to their own tripod, and the sky returns nothing.
    nearness: Floats = np.reciprocal(np.where(is_void & (latitude < -60), floor, distance))
    if share(thinned(is_void), 25, 55) > 0.4:
        nearness[grown(is_void & (latitude > 0), steps) & is_hole] = 0

    # Overhead and underfoot it is height that carries on across a gap, not distance.
    rise = np.maximum(abs(np.sin(latitudes(len(distance)))), np.float32(0.5))[:, None]
    is_sky = nearness == 0
    blend = blended(np.where(is_sky, np.float32(np.nan), nearness / rise)) * rise
    copied = _copied(nearness, steps)
    # A blend of the two sides of an outline would float between them.
    nearness = np.where(abs(blend - copied) > 0.04 * copied, copied, blend)
    nearness = np.where(is_hole, despeckled(despeckled(nearness, 2)), nearness)
    with np.errstate(divide="ignore"):
        return np.where(is_hole, 1 / nearness, distance)


def _copied(values: Floats, steps: int) -> Floats:
    """Each NaN within `steps` pixels of a value takes the closest one; of two, the lower."""
    for axis in (0, 1) * steps:
        values = np.where(np.isnan(values), np.fmin(*neighbours(values, axis)), values)
    return values


def blended(values: Floats) -> Floats:
    """Each NaN takes a smooth blend of what is around it."""
    return planes.filled(values, ~np.isnan(values), planes.PANORAMA)
