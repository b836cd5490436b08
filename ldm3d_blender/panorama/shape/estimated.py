"""Metres from LDM3D's depth, or that of any photo model which was run on the whole panorama.

Such a model takes the panorama for a perspective picture. Its values rise evenly with latitude down the
floor and stay the same up a wall, so a value tells where a thing meets the floor, and thereby its reach:
its distance along the ground.
"""

import numpy as np

from ...imaging.arrays import Bytes, Floats
from ...imaging.filters import smoothstep, windows
from ..sphere import EYE_HEIGHT, latitudes
from . import overhead, seam
from .latitude_bands import averaged, band, degrees_up
from .measured.floor import fit_profile

# Nearer than this foot angle, the tangent would pull things into the viewer's face; the model's own
# perspective, in which distance is inversely proportional to value, takes over.
STEEP = 45
# Estimated heights below this, in metres, are the floor.
FLOOR_WAVER = 0.1


def estimated_distances(normalised: Floats, color: Bytes) -> Floats:
    """Metres from an eye at EYE_HEIGHT, with infinity for the sky. High `normalised` is near."""
    foot = _foot_angles(seam.without_drift(normalised))
    is_outdoors = overhead.is_outdoors(foot, color)
    far = overhead.far_level(foot)
    if is_outdoors:
        is_sky = overhead.sky(foot)
        foot = np.where(is_sky, np.float32(0), _with_horizon_at(foot, far))
    elif far < 0:
        foot = _with_horizon_at(foot, far)
    foot = foot / _column_gains(foot)
    distance = seam.healed(_reach(foot))
    distance /= np.cos(latitudes(len(foot)))[:, None]
    if not is_outdoors:
        distance = overhead.under_ceiling(distance, foot)
    return _on_floor(distance)


def _foot_angles(normalised: Floats) -> Floats:
    """For each value, the degrees below the horizon at which the floor has it."""
    # Fine grain, such as upscaling adds, would shift the far side of each row, and with it the whole world.
    small = averaged(normalised)
    # Without each side's bias, the far side of a row is bare floor, not just the side that came out dark.
    underfoot = band(small, -76, -60)
    bias = _broadly(np.median(underfoot - np.median(underfoot, axis=1, keepdims=True), axis=0))
    profile = fit_profile("estimated", small - bias, far_is_high=False)
    low, high = np.percentile(small, [1, 99])
    if profile and profile.slope > 0.15 * (high - low):
        return np.degrees((normalised - np.float32(profile.offset)) / np.float32(profile.slope))
    # No floor shows: keep the order of things, between 3 and 10 m away.
    return np.interp(normalised, [low, high + 1e-6], [9, 28]).astype(np.float32)


def _with_horizon_at(foot: Floats, far: float) -> Floats:
    """Stretches the far end so that the angle `far` becomes the horizon, and leaves near things alone."""
    knee = max(far, 0) + np.clip(abs(far), 2, 15)
    return np.where(foot < knee, (foot - np.float32(far)) * np.float32(knee / (knee - far)), foot)


def _column_gains(foot: Floats) -> Floats:
    """How much too near the model made each side of the picture, judged by the floor underfoot."""
    dip = -band(degrees_up(len(foot)), -76, -60)[:, None]
    gains = np.median(band(foot, -76, -60) / dip, axis=0)
    if abs(np.median(gains) - 1) > 0.15:
        return np.ones_like(gains)
    return _broadly(gains.clip(0.85, 1.15))


def _broadly(by_column: Floats) -> Floats:
    """Averaged over 30° of longitude, and not across the seam."""
    return np.asarray(windows(by_column, len(by_column) / 24).mean(axis=1))


def _reach(foot: Floats) -> Floats:
    steepness = np.where(foot < STEEP, np.tan(np.radians(foot.clip(0, STEEP))), foot / np.float32(STEEP))
    # Less than a degree from the horizon is over 90 m away.
    with np.errstate(divide="ignore"):
        return np.where(foot < 1, np.float32(np.inf), np.float32(EYE_HEIGHT) / steepness)


def _on_floor(distance: Floats) -> Floats:
    """Puts on the floor what lies beneath it, what lies barely above it, and the spot where one stands."""
    latitude = degrees_up(len(distance))
    rows = latitude < 0
    fall = np.sin(np.radians(-latitude[rows]))[:, None]
    height = (np.float32(EYE_HEIGHT) - distance[rows] * fall).clip(0)
    height *= (
        smoothstep(height, FLOOR_WAVER / 2, 2 * FLOOR_WAVER) * smoothstep(latitude[rows], -65, -52)[:, None]
    )
    return np.vstack([distance[~rows], (np.float32(EYE_HEIGHT) - height) / fall])
