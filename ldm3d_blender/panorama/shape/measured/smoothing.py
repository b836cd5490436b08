"""Smoothing the noise that stereo matching and networks leave in distances along each ray."""

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.filters import blur, despeckle, neighbours, smoothstep
from ....imaging.resample import subsample
from ..distances import DEFAULT_FAR
from ..latitude_bands import band

# Surfaces are smooth over a degree. Where a quarter of a map bends by more than this share, it is noise.
NOISY = 0.03


def denoised(distance: Floats) -> Floats:
    """If the map is noisy, as stereo matching leaves foliage, each noisy area as one soft mass."""
    upper = band(subsample(distance), 0, 60)
    is_surface = np.isfinite(upper)
    if is_surface.mean() < 0.2 or np.percentile(_bends(upper, 1)[is_surface], 75) < NOISY:
        return distance
    degree = len(distance) / 180
    for halvings in 2, 1, 0, 1, 2:
        distance = despeckle(distance, max(1, round(degree) >> halvings))
    # One depth edge bends a narrow strip; only a thicket of them fills much of the area around a pixel.
    is_bent = _bends(distance, max(1, round(degree / 2))) > 2 * NOISY
    radius = round(4 * degree)
    weight = smoothstep(blur(is_bent.astype(np.float32), radius), 0.15, 0.3)
    disparity: Floats = np.reciprocal(distance)
    with np.errstate(divide="ignore"):
        return np.asarray(1 / (disparity + weight * (blur(disparity, radius) - disparity)))


def _bends(distance: Floats, step: int) -> Floats:
    """How far each pixel is from the line between those `step` to its left and right, as a share."""
    disparity = 1 / distance
    between = np.add(*neighbours(disparity, 1, step)) / 2
    return np.asarray(abs(between - disparity) / np.maximum(between, disparity).clip(1 / DEFAULT_FAR))


def flattened(distance: Floats, floor: Floats, waver: float) -> Floats:
    """Puts onto the floor what is off it by about `waver` times the eye's height, or less.

    `floor` is the distance to the floor plane through each pixel.
    """
    off = distance / floor
    weight = smoothstep(abs(off - 1), 2.5 * waver, waver)
    return np.where(weight > 0, distance + weight * (floor - np.minimum(distance, 2 * floor)), distance)
