"""Telling a ceiling from open sky. Depth models make the top of any picture near, so colour has a say too.

Every `foot` here is a panorama of foot angles in radians; see `structure.reach`.
"""

from typing import SupportsFloat

import numpy as np

from ...imaging.arrays import Bytes, Floats, Mask
from ...imaging.filters import closing, smoothstep
from ...imaging.resample import subsample
from ..sphere import EYE_HEIGHT, latitudes
from .latitude_bands import OVERHEAD, WALLS, band, degrees_up, share
from .structure.reach import STEEPEST
from .structure.regions import cielab, components

# A model's far level wavers by about this much: a fiftieth of the range from horizon to nadir.
FAR_WAVER = np.radians(1.8)
# What stands within this angle of the horizon is over 20 m off, farther than the walls of a room.
DISTANT = np.radians(4.5)
# Less than a degree from the horizon is over 90 m away, and as good as sky.
HORIZON = np.radians(1)
# Up a ceiling, values rise about a degree per degree; this much within three is the edge of something.
BREAK = np.radians(15)
# A false ceiling's ragged edge hangs up to this many degrees below its body.
RAGGED_EDGE = 20
# Degrees up: the highest band in which a depth model does not ring.
CROWN = 72, 80
# The distance in CIELAB within which a pixel has the sky's colour.
SKY_COLOR_PLAY = 18
# The CIELAB lightness from which a pixel counts as clipped.
BURNT_OUT = 98


def outdoor_odds(foot: Floats, color: Bytes, has_axes: bool) -> float:
    """The log odds that the place is outdoors: a sum of cues from colour and depth, each with its weight."""
    small, far = subsample(foot), _far_level(foot)
    overhead = float(np.median(band(small, *CROWN)))
    lab = cielab(color, 64)
    (_, redness, warmth), around = _sky_color(lab), np.median(band(lab, -10, 10), axis=(0, 1))
    # The sky fills all that lies between girders or branches, where lamps are islands in their ceiling.
    lightness = np.percentile(band(closing(np.ascontiguousarray(lab[..., 0]), 2), 45, 85), 25)
    # Blue counts only beyond that of the surroundings, which share a lamp's tint; purple does not.
    blueness = min(around[2], 0) - warmth - max(redness - 10, 0)
    # Cloud is neutral or a little cool, where lamps and floors warm a white ceiling.
    cloud_grey = smoothstep(-warmth, -1, 0) * (np.hypot(redness, warmth) < SKY_COLOR_PLAY)
    cues: list[tuple[float, SupportsFloat]] = [
        # Daylight is lighter and bluer than what it falls on; a ceiling is lit as the walls are.
        (5, smoothstep(lightness - around[0] + 2 * blueness, 0, 80) - 1 / 3),
        # Few ceilings are burnt out.
        (4, smoothstep(lightness, 90, BURNT_OUT)),
        # An overcast sky is the one source of light.
        (9, cloud_grey * _outshines_all(color, float(lightness))),
        # The picture's lines run along two level axes, as in most rooms and few streets.
        (1.5, -has_axes),
        # A real ceiling rests on walls.
        (6, 0.45 - _holds_ceiling(small, overhead).mean()),
        # And those walls are of one height, where a skyline goes up and down.
        (8, smoothstep(_skyline_spread(small, color), 0.15, 0.3)),
        # Much is at the model's far level, and that is a long way off.
        (4, smoothstep(share(small < far + FAR_WAVER, 0, 90), 0.05, 0.35)),
        (1.5, -smoothstep(far, DISTANT, 3 * DISTANT)),
        # The model itself shows nothing overhead.
        (9, overhead < far + FAR_WAVER),
    ]
    return sum(weight * float(cue) for weight, cue in cues)


def under_sky(foot: Floats, color: Bytes) -> Floats:
    """The foot angles of an outdoor place: 0 for the sky, with a model's false ceiling taken away."""
    far, looks_like_sky = _far_level(foot), _looks_like_sky(color, len(foot))
    # A false ceiling begins where values rise above those of the wall beneath it.
    is_high = (degrees_up(len(foot)) > 0)[:, None]
    wall = np.minimum.accumulate(np.where(is_high, foot, np.inf)[::-1])[::-1]
    is_lid = np.logical_and.accumulate(is_high & (foot > wall + FAR_WAVER / 2))
    if far > DISTANT and share(subsample((foot < far + FAR_WAVER) & looks_like_sky), 0, 90) < 0.1:
        # In a yard or an alley, the farthest things are walls.
        return np.where(is_lid, np.float32(0), foot)
    is_sky = _behind_the_skyline(foot, far)
    if share(subsample(looks_like_sky), -90, 0) < 0.5:
        is_sky |= is_lid & closing(looks_like_sky, max(1, len(foot) // 64))
    foot = _with_horizon_at(foot, far)
    return np.where(is_sky | (foot < HORIZON), np.float32(0), foot)


def under_roof(foot: Floats) -> Floats:
    """The foot angles of an indoor place: none is past the horizon, and the top is closed."""
    if (far := _far_level(foot)) < 0:
        foot = _with_horizon_at(foot, far)
    if np.median(band(subsample(foot), *CROWN)) < 2 * DISTANT:
        headroom = np.clip(np.percentile(_wall_tops(subsample(foot)), 75), 1, 30)
        foot = np.maximum(
            foot, np.arctan(np.tan(latitudes(len(foot))) * np.float32(EYE_HEIGHT / headroom))[:, None]
        )
    return np.where(foot < HORIZON, np.float32(0), foot)


def with_level_crown(foot: Floats) -> Floats:
    """A vault whose very top is level, since near the zenith a small error in foot angle makes a spike."""
    latitude = latitudes(len(foot))[:, None]
    lowness = np.tan(foot.clip(0, STEEPEST)) / np.tan(latitude)
    blended = lowness + (np.median(band(lowness, 55, 70)) - lowness) * smoothstep(
        np.degrees(latitude), 60, 80
    )
    return np.asarray(np.arctan(blended * np.tan(latitude)), np.float32)


def daylit_patches(color: Bytes, rows: int) -> Mask:
    """The patches of the sky's own colour that reach high overhead."""
    parts = components(_looks_like_sky(color, rows) & (degrees_up(rows) > 0)[:, None])
    return np.asarray(np.isin(parts, np.unique(band(parts, *OVERHEAD))) & (parts > 0))


def _far_level(foot: Floats) -> float:
    return float(np.percentile(band(subsample(foot), -30, 85), 1))


def _with_horizon_at(foot: Floats, far: float) -> Floats:
    """Stretches the far end so that the angle `far` becomes the horizon, and leaves near things alone."""
    knee = max(far, 0) + np.clip(abs(far), *np.radians([2, 15]))
    return np.where(foot < knee, (foot - np.float32(far)) * np.float32(knee / (knee - far)), foot)


def _behind_the_skyline(foot: Floats, far: float) -> Mask:
    """Whatever is no nearer than the back of its row."""
    latitude = degrees_up(len(foot))
    above = foot - np.float32(far)
    is_far = above < FAR_WAVER
    back = np.percentile(above[:, :: max(1, len(foot) // 128)], 10, axis=1)
    back[(latitude < 0) | (latitude > 87)] = np.inf
    # The false ceiling starts above the highest row in which the back is at its farthest.
    start = int(np.argmax(back < back.min() + FAR_WAVER / 2))
    if latitude[start] > CROWN[1]:
        return np.asarray(is_far)
    back[start:] = 0
    back = np.maximum.accumulate(np.where(np.isinf(back), back[latitude <= 87][0], back)[::-1])[::-1]
    higher_up = back[(np.arange(len(foot)) - RAGGED_EDGE * len(foot) // 180).clip(0)]
    hangs = np.logical_or.accumulate((is_far & (latitude > 0)[:, None])[::-1], axis=0)[::-1]
    limit = np.where(hangs, higher_up[:, None], back[:, None])
    return np.asarray((above < 1.5 * limit + FAR_WAVER) | (latitude > CROWN[1])[:, None])


def _holds_ceiling(foot: Floats, overhead: float) -> Mask:
    """The columns in which a wall runs without a break into a ceiling, `overhead` at the CROWN."""
    has_wall = np.median(band(foot, -2, 2), axis=0) > DISTANT
    upper, step = band(foot, *WALLS), max(1, len(foot) // 60)
    is_unbroken = (upper[:-step] - upper[step:]).max(axis=0) < BREAK
    # The ceiling's height both by the model's own perspective and by reach, with room for error.
    high, overhead = np.radians(np.mean(CROWN)), float(np.clip(overhead, HORIZON, STEEPEST))
    height = EYE_HEIGHT * max(2 * high / overhead, 1.3 * np.tan(high) / np.tan(overhead))
    return np.asarray(has_wall & is_unbroken & (_wall_tops(foot) < height))


def _outshines_all(color: Bytes, top_lightness: float) -> float:
    """From 0 to 1. A room has a lamp or a window that is lighter than its ceiling, or something as white."""
    lightness = cielab(color, len(color))[..., 0]
    # A lamp in a light ceiling is burnt out before it can stand far above it.
    has_lamp = lightness.max() > min(top_lightness + SKY_COLOR_PLAY, BURNT_OUT)
    return 0 if has_lamp else float(smoothstep(top_lightness - band(lightness, -90, 0).max(), 5, 10))


def _skyline_spread(foot: Floats, color: Bytes) -> float:
    """The spread of the log of the height at which the top's colour ends; 0 if it seldom does so crisply."""
    latitude, columns, lab = latitudes(len(foot)), np.arange(foot.shape[1]), cielab(color, len(foot))
    is_top = closing(_looks_like_sky(color, len(foot)), 2) | (np.degrees(latitude) > CROWN[1])[:, None]
    ends = np.logical_and.accumulate(is_top).sum(axis=0).clip(3, len(foot) // 2)
    is_crisp = np.linalg.norm(lab[ends - 2, columns] - lab[ends + 1, columns], axis=-1) > SKY_COLOR_PLAY / 2
    has_end = is_crisp & (ends < len(foot) // 2)
    if has_end.mean() < 0.5:
        return 0
    reach = 1 / np.tan(foot[ends[has_end] + 2, columns[has_end]].clip(HORIZON, STEEPEST))
    return float(np.ptp(np.percentile(np.log(1 + reach * np.tan(latitude[ends[has_end]])), [25, 75])))


def _wall_tops(foot: Floats) -> Floats:
    """Each column's greatest height above the eye, in metres, where reach can be trusted; 0 for bare sky."""
    latitude = band(latitudes(len(foot)), *WALLS)[:, None]
    upper = band(foot, *WALLS)
    heights = EYE_HEIGHT * np.tan(latitude) / np.tan(upper.clip(HORIZON, STEEPEST))
    is_trusted = (upper > HORIZON) & (upper < np.maximum(np.radians(50), upper.min(axis=0) + np.radians(5)))
    return np.asarray(np.where(is_trusted, heights, 0).max(axis=0))


def _sky_color(lab: Floats) -> Floats:
    """That of the lighter part of what is overhead, which sees past girders and branches."""
    pixels = band(lab, 35, 80).reshape(-1, 3)
    return np.asarray(np.median(pixels[pixels[:, 0] >= np.percentile(pixels[:, 0], 60)], axis=0))


def _looks_like_sky(color: Bytes, rows: int) -> Mask:
    lab = cielab(color, rows)
    sky = _sky_color(subsample(lab))
    # Haze and clouds are lighter and paler than the zenith.
    is_haze = (lab[..., 0] >= sky[0]) & (lab[..., 2] < max(sky[2], 0) + SKY_COLOR_PLAY / 2)
    return np.asarray(is_haze | (np.linalg.norm(lab - sky, axis=-1) < SKY_COLOR_PLAY))
