"""Which distances along the rays measure nothing. They count as missing, and are filled like any hole.

Here, distances are NaN where already missing, and infinite for the sky.
"""

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import closing, dilate, neighbours
from ....imaging.resample import subsample
from ..latitude_bands import degrees_up
from ..structure.regions import components

# The latitudes beyond which lie what one stands on, and the caps in which networks ring.
UNDERFOOT, CAP = -55, 78
# Shares of the distance by which a level surface may vary from column to column, and lie beyond the floor.
STRIPE, PIT = 0.004, 0.05
# A spike is no wider than this many degrees, and nearer than this share of the eye's height.
SPIKE_DEGREES, SPIKE_REACH = 1.5, 0.6
# Metres. No camera is put so close to anything.
TOUCHING = 0.3


def missing(distance: Floats, floor: Floats, is_trusted: bool) -> Mask:
    """`floor` is the distance to the floor plane. Depth that `is_trusted` is exact or has a unit."""
    latitude, is_sky = degrees_up(len(distance))[:, None], np.isinf(distance)
    has_company = np.logical_or.reduce([*neighbours(is_sky, 0), *neighbours(is_sky, 1)])
    is_missing = np.isnan(distance) | (is_sky & (~has_company | (latitude < UNDERFOOT)))
    is_missing |= _spikes(distance, float(floor[-1].mean()))
    if (is_pit := (distance > (1 + PIT) * floor) & (latitude < UNDERFOOT)).any() and is_trusted:
        # Stairs and cliffs may begin beside one's feet, but not under them.
        parts = components(is_pit)
        is_pit &= np.isin(parts, parts[-1]) & (is_pit[-1].mean() > 0.25)
    is_missing |= dilate(is_pit, max(1, len(distance) // 90))
    for side in 1, -1:
        if not is_trusted or _has_stripes(distance, side):
            is_missing |= (side * latitude > CAP) & ~is_sky
    return np.asarray(is_missing)


def stray_patches(distance: Floats) -> Mask:
    """Holes that were drawn as the near end of the range: patches of it, far in front of all around them."""
    known = np.nan_to_num(distance, nan=np.inf, posinf=np.inf)
    nearest = np.percentile(subsample(known), 0.1, method="lower")
    # JPEG blurs a patch's rim.
    patches = dilate(known < max(1.05 * float(nearest), TOUCHING), 3)
    parts = components(dilate(patches))
    inside, around = np.full((2, parts.max() + 1), np.inf, np.float32)
    for least, where in (inside, patches), (around, (parts > 0) & ~patches):
        np.minimum.at(least, parts[where], known[where])
    return np.asarray(patches & (around > 3 * inside)[parts])


def _spikes(distance: Floats, eye_height: float) -> Mask:
    """Thin things near the face that stand out in front of all around them, as ringing leaves."""
    if not (is_near := distance < SPIKE_REACH * eye_height).any():
        return is_near
    behind = closing(np.nan_to_num(distance), max(1, round(SPIKE_DEGREES * len(distance) / 360)))
    return dilate(is_near & (distance < 0.9 * behind))


def _has_stripes(distance: Floats, side: int) -> bool:
    """At the zenith (side 1) or the nadir (-1). Unlike a lamp's edge, they cross a row everywhere."""
    pole = np.log(subsample(distance)[::side][:4].clip(max=1e3))
    bends = abs(np.add(*neighbours(pole, 1, pole.shape[1] // 36)) / 2 - pole)
    return bool(np.median(np.nan_to_num(bends), axis=1).max() > STRIPE)
