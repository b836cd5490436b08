"""Metres from depth that measures along each ray: distance or disparity, with or without a true scale."""

import numpy as np

from ..geometry import SKY_DISTANCE
from ..rgbd import DepthMeaning
from ..sphere import EYE_HEIGHT, Floats, latitudes
from .floor import Profile, fit_profile, row_levels
from .grid import BYTE_STEP, band, degrees_up, ramp, share, thinned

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


def relative_distances(values: Floats, meaning: DepthMeaning) -> Floats:
    """Metres, by the scale and offset that make the floor flat and about EYE_HEIGHT beneath the eye."""
    is_linear = meaning.kind == "linear"
    # From here on, values rise with distance if linear, and fall with it if disparity.
    rising = 1 - values if is_linear == (meaning.near_is == "bright") else values
    small = thinned(rising)
    if np.isnan(small).all():
        return values
    low, high = (float(each) for each in np.nanpercentile(small, [0.1, 99.9]))
    span = max(high - low, 1e-6)
    far_end = high if is_linear else low
    # No real surface is equally far over a wide area: that is the end of the range, and beyond it the sky.
    is_sky = abs(rising - np.float32(far_end)) < 1.5 * BYTE_STEP * span
    has_sky = high > low and share(thinned(is_sky), 0, 90) > 0.03
    profile = fit_profile(meaning.kind, *row_levels(rising, 20, 87))
    below = band(small, -87, -55)
    underfoot = float(np.nanmedian(below if np.isfinite(below).any() else small))
    if is_linear:
        distance = _from_linear(rising, profile, low, underfoot, span)
    else:
        distance = _from_disparity(rising, profile, low, underfoot, span)
    return np.where(is_sky & has_sky, np.float32(np.inf), distance.clip(NEAREST))


def _from_linear(
    values: Floats, profile: Profile | None, low: float, underfoot: float, span: float
) -> Floats:
    if profile and profile.slope > 0 and profile.offset < low + 0.01 * span:
        eye, unit = profile.offset, profile.slope
    else:
        eye = min(0, low - 0.1 * span)
        unit = underfoot - eye
    return (values - np.float32(eye)) * np.float32(EYE_HEIGHT / max(unit, 1e-6))


def _from_disparity(
    values: Floats, profile: Profile | None, low: float, underfoot: float, span: float
) -> Floats:
    if profile and profile.slope > 0 and profile.offset < low + 0.01 * span:
        infinity, unit = profile.offset, profile.slope
    else:
        # Rough ground misled the fit, which would put part of the world beyond infinity.
        infinity = min(0, low - 1e-6) if low < 0.02 * span else low - 0.1 * span
        unit = underfoot - infinity
    with np.errstate(divide="ignore"):
        return np.float32(EYE_HEIGHT * max(unit, 1e-6)) / (values - np.float32(infinity)).clip(0)


def settled(distance: Floats) -> Floats:
    """Inexact distances scaled to EYE_HEIGHT, with the ground underfoot level and free of pits."""
    latitude = degrees_up(len(distance))
    rows = latitude < 0
    fall = np.sin(-latitudes(len(distance)))[:, None]
    drops = band(distance * fall, -85, -55)[:, ::4]
    if not np.isfinite(drop := np.median(drops)):
        return distance
    distance = distance * np.float32(EYE_HEIGHT / drop)
    waver = float(np.clip(3 * np.median(abs(drops / drop - 1)) * EYE_HEIGHT, 0.02, 0.1))
    with np.errstate(invalid="ignore"):
        height = np.float32(EYE_HEIGHT) - distance[rows] * fall[rows]
        is_underfoot = ramp(latitude[rows], -40, -55)[:, None]
        weight = np.maximum(ramp(abs(height), 2.5 * waver, waver), is_underfoot * (height < 0))
    # Blending nearness, not distance, closes even a pit of infinite depth.
    nearness = (1 - weight) / distance[rows] + weight * fall[rows] / np.float32(EYE_HEIGHT)
    with np.errstate(divide="ignore"):
        return np.vstack([distance[~rows], 1 / nearness])


def with_clean_poles(distance: Floats) -> Floats:
    """Each pole's last few degrees, where models ring and matching fails, levelled to the ring around."""
    latitude = degrees_up(len(distance))
    rise = abs(np.sin(latitudes(len(distance))))[:, None]
    nearness = 1 / distance
    for side in (1, -1):
        rows = side * latitude > 78
        level = np.median((nearness[rows] / rise[rows])[side * latitude[rows] < 86])
        weight = ramp(side * latitude[rows], 78, 86)[:, None]
        nearness[rows] += weight * (level * rise[rows] - nearness[rows])
    with np.errstate(divide="ignore"):
        return 1 / nearness.clip(0)
