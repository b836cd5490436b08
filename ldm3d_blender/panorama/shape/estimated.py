"""Reading LDM3D's depth, or that of any photo model which was run on the whole panorama, as foot angles.

Such a model takes the panorama for a perspective picture. Its values rise evenly with latitude down the
floor and stay the same up a wall, so a value tells how far below the horizon a thing meets the floor.
"""

import numpy as np

from ...imaging.arrays import PANORAMA, Floats
from ...imaging.filters import blur, smoothstep
from ...imaging.resample import BILINEAR, resize
from ..sphere import EYE_HEIGHT, latitudes
from . import seam
from .latitude_bands import averaged, band
from .structure.reach import STEEPEST
from .structure.surfaces import STEEP, floor_bias, slopes

# The floor is measured between these dips, in radians. Above them are walls, and below, the pole's ringing.
FLOOR_DIPS = 0.35, 1.25
# Between these latitudes begins the spot where one stands, 0.75 m round the feet.
UNDERFOOT = -1.13, -0.9
# Between these heights in metres, waves in the ground give way to things on it.
GROUND_WAVER = 0.05, 0.2
# The shares of a thing's lead over the back of its row that may be exaggeration.
EXAGGERATIONS = 0, 0.05, 0.1, 0.15


def read_foot_angles(normalised: Floats) -> Floats:
    """Radians below the horizon, for values that are high where near. Far things may come out negative."""
    normalised = seam.without_drift(normalised)
    # Fine grain, such as upscaling adds, would swamp the slopes.
    small = blur(averaged(normalised), 2)
    if line := _floor_line(small):
        return np.asarray((normalised - np.float32(line[1])) / np.float32(line[0]))
    # No floor shows: keep the order of things, between 3 and 10 m away.
    low, high = np.percentile(small, [1, 99])
    return np.interp(normalised, [low, high + 1e-6], np.radians([9, 28])).astype(np.float32)


def _floor_line(values: Floats) -> tuple[float, float] | None:
    """The floor's value as slope × dip + offset.

    Every level surface has about the floor's slope, which is found by mean shift. The floor is the lowest.
    """
    low, high = np.percentile(values, [1, 99])
    dips = np.broadcast_to(-latitudes(len(values))[:, None], values.shape)
    is_used = (dips > FLOOR_DIPS[0]) & (dips < FLOOR_DIPS[1])
    rises = np.gradient(values, axis=0)[is_used] * len(values) / np.pi
    nadir = np.median(band(values, -88, -80))
    slope = (nadir - low) / 1.3
    dips, values = dips[is_used].astype(float), values[is_used].astype(float)
    least_slope = 0.15 * (high - low)
    if slope <= least_slope or high - low < 1e-4:
        return None
    for _ in range(8):
        is_level = np.exp(-0.5 * ((rises / slope - 1) / 0.3) ** 2)
        if (is_level > 0.5).mean() < 0.05:
            return None
        slope = np.average(rises, weights=is_level * np.cos(dips))
    offset = np.percentile((values - slope * dips)[is_level > 0.5], 15)
    for radians in np.linspace(0.06, 0.02, 5):
        is_floor = is_level / (1 + ((values - offset - slope * dips) / (slope * radians)) ** 2) ** 2
        slope, offset = np.polyfit(dips, values, 1, w=np.sqrt(is_floor))
    # Water and other mirrors look far off, and would put what is underfoot well past straight down.
    slope = max(slope, (nadir - offset) / 1.62)
    return (float(slope), float(offset)) if slope > least_slope else None


def cautiously(foot: Floats) -> Floats:
    """For a place that is no room, in which little can be checked: level ground, and nothing in one's face.

    Past 45° the tangent gives way to the model's own perspective. What lies beneath the ground, barely above
    it or underfoot is put on it.
    """
    latitude = latitudes(len(foot))[:, None]
    foot = foot - floor_bias(foot).clip(0) * smoothstep(foot, 0, 0.3)
    back = np.where(latitude < 0, -latitude, np.median(foot[:, ::8], axis=1, keepdims=True))
    held = np.maximum(np.arctan(foot / np.float32(np.pi / 4)), back)
    foot = np.where(foot > np.pi / 4, np.minimum(foot, held), foot)
    with np.errstate(divide="ignore"):
        reach = seam.healed(np.float32(EYE_HEIGHT) / np.tan(foot.clip(0, STEEPEST)))
    is_low = latitude[:, 0] < 0
    fall = np.tan(-latitude[is_low])
    height = (np.float32(EYE_HEIGHT) - reach[is_low] * fall).clip(0)
    height *= smoothstep(height, *GROUND_WAVER) * smoothstep(latitude[is_low], *UNDERFOOT)
    reach[is_low] = (np.float32(EYE_HEIGHT) - height) / fall
    return np.asarray(np.arctan2(np.float32(EYE_HEIGHT), reach))


def without_exaggeration(foot: Floats) -> Floats:
    """A photo model makes a thing stand out from the back of its row by more than it does.

    That tilts its faces, since the back of the row recedes upward. The share taken off is that which leaves
    most of them upright or level.
    """
    rows = min(128, len(foot))
    coarse = resize(foot, (rows, 64), PANORAMA, BILINEAR)
    around = np.stack([np.roll(coarse, shift, axis=1) for shift in range(-10, 11)])
    back = blur(np.partition(around, 4, axis=0)[4], 3)
    lead = (foot - resize(back, foot.shape, PANORAMA, BILINEAR)).clip(0)
    small, small_lead = (averaged(each, 256) for each in (foot, lead))
    is_face = (small_lead > 0.03) & (abs(latitudes(len(small))) < STEEP[1])[:, None]
    leans = (slopes(small - np.float32(share) * small_lead)[1][is_face] for share in EXAGGERATIONS)
    tilts = [np.minimum(abs(lean), abs(lean - 1)).clip(0, 0.3).sum() for lean in leans]
    return np.asarray(foot - np.float32(EXAGGERATIONS[np.argmin(tilts)]) * lead)
