"""Telling a ceiling from open sky in estimated depth, which makes the top of any picture near.

Every map here holds foot angles, in degrees: how far below the horizon a thing would meet the floor.
"""

import numpy as np

from ...imaging.arrays import Bytes, Floats, Mask
from ...imaging.filters import smoothstep
from ...imaging.resample import subsample
from ..sphere import EYE_HEIGHT
from .latitude_bands import band, degrees_up, share

# A model's far level wavers by about this much: a fiftieth of the range from horizon to nadir.
FAR_WAVER = 1.8
# What stands within this angle of the horizon is over 20 m off, farther than the walls of a room.
DISTANT = 4.5
# Up a ceiling, values rise about a degree per degree; this much within three is the edge of something.
BREAK = 15
# A false ceiling's ragged edge hangs up to this many degrees below its body.
RAGGED_EDGE = 20
# Up to this many times the ceiling's height is the model's error; more is a skylight or a taller room.
CEILING_WAVER = 1.4


def far_level(foot: Floats) -> float:
    return float(np.percentile(band(subsample(foot), -30, 85), 1))


def is_outdoors(foot: Floats, color: Bytes) -> bool:
    """A real ceiling rests on walls. The sky is far, or floats in front of the far things beneath it."""
    small, far = subsample(foot), far_level(foot)
    overhead = float(np.median(band(small, 72, 80)))
    if overhead < far + FAR_WAVER:
        return True
    is_blue = _is_blue_overhead(color)
    # Glass can take up most of a room's walls; under a blue top, only walls all round make a room.
    if _holds_ceiling(small, overhead).mean() > (0.7 if is_blue else 0.3):
        return False
    return is_blue or far < DISTANT or share(small < far + FAR_WAVER, 0, 90) > 0.2


def _holds_ceiling(foot: Floats, overhead: float) -> Mask:
    """The columns in which a wall runs without a break into a ceiling, `overhead` at 76° up."""
    has_wall = np.median(band(foot, -2, 2), axis=0) > DISTANT
    upper, step = band(foot, 5, 72), max(1, len(foot) // 60)
    is_unbroken = (upper[:-step] - upper[step:]).max(axis=0) < BREAK
    # The ceiling's height both by the model's own perspective and by reach, with room for error.
    steepness = np.tan(np.radians([76, np.clip(overhead, 1, 89)]))
    height = EYE_HEIGHT * max(2 * 76 / max(overhead, 1), 1.3 * steepness[0] / steepness[1])
    return np.asarray(has_wall & is_unbroken & (_wall_tops(foot) < height))


def sky(foot: Floats) -> Mask:
    """Where an outdoor map shows sky: whatever is no nearer than the back of its row."""
    far, latitude = far_level(foot), degrees_up(len(foot))
    above = foot - np.float32(far)
    is_far = above < FAR_WAVER
    back = np.percentile(above[:, :: max(1, len(foot) // 128)], 10, axis=1)
    back[(latitude < 0) | (latitude > 87)] = np.inf
    # The false ceiling starts above the highest row in which the back is at its farthest.
    start = int(np.argmax(back < back.min() + FAR_WAVER / 2))
    if latitude[start] > 80:
        return is_far
    back[start:] = 0
    back = np.maximum.accumulate(np.where(np.isinf(back), back[latitude <= 87][0], back)[::-1])[::-1]
    higher_up = back[(np.arange(len(foot)) - RAGGED_EDGE * len(foot) // 180).clip(0)]
    hangs = np.logical_or.accumulate((is_far & (latitude > 0)[:, None])[::-1], axis=0)[::-1]
    limit = np.where(hangs, higher_up[:, None], back[:, None])
    return np.asarray((above < 1.5 * limit + FAR_WAVER) | (latitude > 80)[:, None])


def under_ceiling(distance: Floats, foot: Floats) -> Floats:
    """Indoor distances, closed by a level ceiling at the height where the walls end."""
    latitude = degrees_up(len(foot))
    rows = latitude > 0
    # On the low side, so that most walls reach the ceiling and are cut off level.
    height = np.float32(np.clip(np.percentile(_wall_tops(subsample(foot)), 25), 0.5, 30))
    ceiling = height / np.sin(np.radians(latitude[rows]))[:, None]
    # How many times higher than the ceiling each pixel is. Toward the zenith, reach says nothing of
    # height, and only a pixel that is farther than the rest of its row is higher.
    by_reach = distance[rows] / ceiling
    row_level = np.median(foot[rows, :: max(1, len(foot) // 128)], axis=1, keepdims=True)
    by_row = np.maximum(row_level.clip(1) / foot[rows].clip(1), 1)
    times = np.minimum(by_reach, by_row / smoothstep(latitude[rows], 35, 50).clip(1e-6)[:, None])
    times = np.where(times < 1, times, np.maximum(times / np.float32(CEILING_WAVER), 1))
    # Walls do not come near enough to reach the zenith.
    times += smoothstep(latitude[rows], 65, 80)[:, None] * (1 - times).clip(0)
    return np.vstack([times * ceiling, distance[~rows]])


def _wall_tops(foot: Floats) -> Floats:
    """Each column's greatest height above the eye, in metres, where reach can be trusted."""
    latitude = np.radians(band(degrees_up(len(foot)), 5, 70))[:, None]
    upper = band(foot, 5, 70)
    heights = EYE_HEIGHT * np.tan(latitude) / np.tan(np.radians(upper.clip(0.1, 89)))
    return np.asarray(np.where(upper < np.maximum(50, upper.min(axis=0) + 5), heights, 0).max(axis=0))


def _is_blue_overhead(color: Bytes) -> bool:
    red, green, blue = np.moveaxis(band(subsample(color, 64), 45, 90)[..., :3].astype(int), -1, 0)
    return bool(((blue > red + 30) & (blue >= green) & (blue > 110)).mean() > 0.3)
