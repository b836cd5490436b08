"""Repairs to distances along each ray, for the faults that scanners, stereo matching and files leave."""

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import blur, closing, despeckle, dilate, neighbours, smoothstep
from ....imaging.resample import subsample
from ...sphere import latitudes
from ..distances import DEFAULT_FAR
from ..latitude_bands import band, degrees_up

# Surfaces are smooth over a degree. Where a quarter of a map bends by more than this share, it is noise.
NOISY = 0.03
# Shares of a pole's distance by which it may vary from column to column, and lie beyond the ring around it.
STRIPE, PIT = 0.004, 0.04
# A spike is no wider than this many degrees, and nearer than this share of the eye's height.
SPIKE_DEGREES, SPIKE_REACH = 1.5, 0.6


def false_sky(distance: Floats) -> Mask:
    """Lone pixels of sky, and any underfoot: both are failed measurements."""
    is_sky = np.isinf(distance)
    has_company = np.logical_or.reduce([*neighbours(is_sky, 0), *neighbours(is_sky, 1)])
    return np.asarray(is_sky & (~has_company | (degrees_up(len(distance)) < -60)[:, None]))


def stray_patches(distance: Floats) -> Mask:
    """Holes that were drawn as the near end of the range: small patches of it, far in front of everything
    around them."""
    height, width = distance.shape
    small = subsample(distance)
    nearest = np.percentile(np.nan_to_num(small, nan=1e9, posinf=1e9), 0.1)
    rows, columns = np.nonzero((distance < 1.05 * nearest) & (abs(degrees_up(height)) < 45)[:, None])
    steps = (np.array([1, 2, 4, 8, 16]) * height / 180).round().astype(int)[:, None]
    for down, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        around = distance[(rows + down * steps).clip(0, height - 1), (columns + right * steps) % width]
        is_apart = (around > 4 * nearest).any(axis=0)
        rows, columns = rows[is_apart], columns[is_apart]
    is_stray = np.zeros(distance.shape, bool)
    is_stray[rows, columns] = True
    # JPEG blurs a patch's rim.
    return dilate(is_stray, 3) if rows.size else is_stray


def without_spikes(distance: Floats, eye_height: float) -> Floats:
    """Without thin things near the face that stand out in front of all around them, as ringing leaves."""
    is_near = distance < SPIKE_REACH * eye_height
    if not is_near.any():
        return distance
    behind = closing(distance, max(1, round(SPIKE_DEGREES * len(distance) / 360)))
    is_spike = dilate(is_near & (distance < 0.9 * behind))
    return np.where(is_spike, behind, distance)


def denoised(distance: Floats) -> Floats:
    """If the map is noisy, as stereo matching leaves foliage, each noisy area as one soft mass."""
    upper = band(subsample(distance), 0, 60)
    is_surface = np.isfinite(upper)
    if is_surface.mean() < 0.2 or np.percentile(_bends(upper, 1)[is_surface], 75) < NOISY:
        return distance
    degree = len(distance) / 180
    for size in (0.2, 0.4, 0.8, 0.4, 0.2):
        distance = despeckle(distance, max(1, round(size * degree)))
    # One depth edge bends a narrow strip; only a thicket of them fills much of the area around a pixel.
    is_bent = _bends(distance, max(1, round(degree / 2))) > 2 * NOISY
    weight = smoothstep(blur(is_bent.astype(np.float32), round(4 * degree)), 0.15, 0.3)
    disparity: Floats = np.reciprocal(distance)
    with np.errstate(divide="ignore"):
        return np.asarray(1 / (disparity + weight * (blur(disparity, round(4 * degree)) - disparity)))


def _bends(distance: Floats, step: int) -> Floats:
    """How far each pixel is from the line between those `step` to its left and right, as a share."""
    disparity = 1 / distance
    between = np.add(*neighbours(disparity, 1, step)) / 2
    return np.asarray(abs(between - disparity) / np.maximum(between, disparity).clip(1 / DEFAULT_FAR))


def flattened(distance: Floats, floor: Floats, waver: float) -> Floats:
    """Puts onto the floor what is off it by about `waver` times the eye's height, or less.

    `floor`, here and below, is the distance to the floor plane through each pixel.
    """
    off = distance / floor
    weight = smoothstep(abs(off - 1), 2.5 * waver, waver)
    return np.where(weight > 0, distance + weight * (floor - np.minimum(distance, 2 * floor)), distance)


def without_pits(distance: Floats, floor: Floats) -> Floats:
    """Raises to the floor whatever lies beneath it where the viewer stands."""
    weight = smoothstep(degrees_up(len(distance)), -40, -55)[:, None] * (distance > floor)
    # Blending disparity, not distance, closes even a pit of infinite depth.
    with np.errstate(divide="ignore"):
        return np.asarray(1 / ((1 - weight) / distance + weight / floor))


def is_spoilt(distance: Floats, side: int, is_exact: bool) -> bool:
    """Whether the zenith (side 1) or nadir (-1) has the stripes or the pit that a network leaves there."""
    small = subsample(distance)
    latitude = side * degrees_up(len(small))
    heights = np.log(np.minimum(small, DEFAULT_FAR) * abs(np.sin(latitudes(len(small))))[:, None] + 1e-9)
    pole, ring = heights[latitude > 86], heights[(latitude > 74) & (latitude < 82)]
    if not (pole.size and ring.size):
        return False
    # A lamp's or a table's edge crosses a row in a few places; stripes cross it everywhere.
    has_stripes = (
        np.median(abs(np.add(*neighbours(pole, 1, len(small) // 18)) / 2 - pole), axis=1).max() > STRIPE
    )
    has_pit = np.median(pole, axis=1).max() > np.percentile(ring, 90) + PIT
    # In exact depth, a pit overhead is a skylight.
    return bool(has_stripes or (has_pit and (side < 0 or not is_exact)))


def with_clean_poles(distance: Floats, sides: list[int]) -> Floats:
    """The last few degrees of the zenith (side 1) or nadir (-1), levelled to the ring around them."""
    if not sides:
        return distance
    latitude = degrees_up(len(distance))
    rise = abs(np.sin(latitudes(len(distance))))[:, None]
    disparity = 1 / distance
    for side in sides:
        rows = side * latitude > 74
        level = np.median((disparity[rows] / rise[rows])[side * latitude[rows] < 86])
        weight = smoothstep(side * latitude[rows], 74, 86)[:, None]
        disparity[rows] += weight * (level * rise[rows] - disparity[rows])
    with np.errstate(divide="ignore"):
        return np.asarray(1 / disparity.clip(0))
