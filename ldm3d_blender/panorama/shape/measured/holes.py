"""Filling in where a scanner or a stereo match gave no depth."""

import numpy as np

from ....imaging.arrays import PANORAMA, Floats
from ....imaging.fill import push_pull
from ....imaging.filters import despeckle, dilate, neighbours
from ....imaging.resample import subsample
from ...sphere import latitudes
from ..latitude_bands import degrees_up, share
from .floor import LOWEST_FURNITURE

# Gaps up to about this wide lie between a scanner's samples; wider ones are areas that it missed.
SAMPLE_GAP_DEGREES = 2


def filled(distance: Floats, floor: Floats) -> Floats:
    """Distances with each NaN replaced. `floor` is the distance to the floor plane through each pixel."""
    is_hole = np.isnan(distance)
    if not is_hole.any():
        return distance
    steps = max(1, round(SAMPLE_GAP_DEGREES * len(distance) / 360))
    is_void = ~dilate(~is_hole, steps)
    latitude = degrees_up(len(distance))[:, None]
    # Scanners are blind to their own tripod, and the sky returns nothing.
    is_blind = is_void & (latitude < -60)
    around = (distance / floor)[dilate(is_blind, steps + 1) & ~is_hole]
    if around.size and (share_of_drop := float(np.median(around))) < 1 / LOWEST_FURNITURE:
        floor = floor * np.float32(share_of_drop)  # The tripod stands on a bed or a table.
    disparity: Floats = np.reciprocal(np.where(is_blind, floor, distance))
    if share(subsample(is_void), 25, 55) > 0.4:
        disparity[dilate(is_void & (latitude > 0), steps) & is_hole] = 0

    # Overhead and underfoot it is height that carries on across a gap, not distance.
    rise = np.maximum(abs(np.sin(latitudes(len(distance)))), np.float32(0.5))[:, None]
    is_sky = disparity == 0
    blend = blended(np.where(is_sky, np.float32(np.nan), disparity / rise)) * rise
    copied = _copied(disparity, steps)
    # A blend of the two sides of a depth edge would float between them.
    disparity = np.where(abs(blend - copied) > 0.04 * copied, copied, blend)
    disparity = np.where(is_hole, despeckle(despeckle(disparity, 2)), disparity)
    with np.errstate(divide="ignore"):
        return np.where(is_hole, 1 / disparity, distance)


def _copied(values: Floats, steps: int) -> Floats:
    """Each NaN within `steps` pixels of a value takes the closest one; of two, the lower."""
    for axis in (0, 1) * steps:
        values = np.where(np.isnan(values), np.fmin(*neighbours(values, axis)), values)
    return values


def blended(values: Floats) -> Floats:
    """Each NaN takes a smooth blend of what is around it."""
    return push_pull(values, ~np.isnan(values), PANORAMA)
