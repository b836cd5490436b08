"""Metres from depth that measures along each ray: distance or disparity, with or without a true scale."""

import numpy as np

from ....imaging.arrays import Floats
from ....imaging.dequantise import BYTE_STEP
from ....imaging.resample import subsample
from ...rgbd import DepthMeaning
from ...sphere import EYE_HEIGHT
from ..distances import SKY_DISTANCE
from ..latitude_bands import band, share
from .floor import Profile, fit_profile

# With no true scale, nothing is put nearer than this: it would be inside the viewer's head travel.
NEAREST = 0.5


def metric_distances(values: Floats, kind: str, metres: float) -> Floats:
    """Metres, with infinity for the sky. NaN passes through, here and below."""
    with np.errstate(divide="ignore"):
        distance = values * np.float32(metres) if kind == "linear" else np.float32(metres) / values
    is_sky = distance >= SKY_DISTANCE
    if kind == "linear":
        is_sky |= values >= 1  # What was too far to store.
    return np.where(is_sky, np.float32(np.inf), distance.clip(0.01))


def relative_distances(values: Floats, meaning: DepthMeaning, level: float) -> Floats:
    """Metres, by the scale and offset that make the floor flat and about EYE_HEIGHT beneath the eye.

    `level` is the step to which the values were rounded.
    """
    is_linear = meaning.kind == "linear"
    # From here on, values rise with distance if linear, and fall with it if disparity.
    rising = 1 - values if is_linear == (meaning.near_is == "bright") else values
    small = subsample(rising)
    if np.isnan(small).all():
        return values
    low, high = (float(each) for each in np.nanpercentile(small, [0.1, 99.9]))
    span = max(high - low, 1e-6)
    profile = fit_profile(meaning.kind, rising, far_is_high=is_linear, level=level)
    if profile and is_believable(profile, low, high):
        origin, unit = profile.offset, profile.slope
    else:
        # Rough ground says little, so take the values at their word if they leave room for that.
        starts_at_zero = low > 0.1 * span if is_linear else meaning.zero == "sky" or low < 0.02 * span
        origin = 0 if starts_at_zero else low - 0.1 * span
        below = band(small, -87, -65)
        unit = max(float(np.nanmedian(below if np.isfinite(below).any() else small)) - origin, 1e-6)
    times_eye = ((rising - np.float32(origin)) / np.float32(unit)).clip(1e-9)
    distance = np.float32(EYE_HEIGHT) * (times_eye if is_linear else 1 / times_eye)
    # No real surface is equally far over a wide area: that is the end of the range, and beyond it the sky.
    is_sky = abs(rising - np.float32(high if is_linear else low)) < 1.5 * BYTE_STEP * span
    is_sky &= high > low and share(subsample(is_sky), 0, 90) > 0.03
    return np.where(is_sky | (distance > SKY_DISTANCE), np.float32(np.inf), distance.clip(NEAREST))


def is_believable(profile: Profile, low: float, high: float) -> bool:
    """Whether a floor is clearly seen and puts no value, from `low` to `high`, behind the eye or past
    infinity."""
    room = low - profile.offset if profile.slope > 0 else profile.offset - high
    return profile.support > 20 and room > -0.02 * (high - low)
