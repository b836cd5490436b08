"""The room itself: which pixels show its floor, ceiling, walls and windows, and where those stand."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import blur, dilate, smoothstep
from ...sphere import EYE_HEIGHT, latitudes
from .lines import Lines
from .reach import level_plane
from .regions import cheapest_labels, components, heightened, mean_of_each
from .surfaces import FLAT, Kind, Surfaces
from .wall_evidence import OFF_PLANE, find_walls, wall_profile
from .walls import log_reaches

# What is within this share of its distance from a plane lies on it.
ON_PLANE = 0.06
# A wall's border costs this many degrees of misfit, unless it lies on a depth edge.
WALL_BORDER = 5.0
# What is this many metres off is outside if it is this many times as high as the ceiling: dark, or light.
OUTSIDE_REACH, OUTSIDE_HEIGHTS = 5.0, (1.6, 1.05)
# An opening wider than this share of the panorama is a glass wall, whose view is worth more than its frame.
WIDEST_WINDOW = 1 / 5
# A window's pane is set back in its wall by this share of the distance: 0.3 m at 2.5 m.
REVEAL = 0.12
# The log of a distance in metres that is beyond everything.
NOWHERE = 9.0


@dataclass(frozen=True, eq=False)
class Room:
    """The pixels in `is_on` lie at `log_reach`. Among them are those in `is_window`, on flat panes."""

    is_on: Mask
    is_window: Mask
    log_reach: Floats


def find_room(reach: Floats, given: Floats, surfaces: Surfaces, lab: Floats, lines: Lines) -> Room:
    """`given` is the depth map's log reach, and `reach` is that with its surfaces made level and plumb."""
    rows = len(reach)
    latitude = latitudes(rows)[:, None]
    log_heights = reach - level_plane(rows)
    ceiling = _ceiling(log_heights, surfaces)
    is_floor = surfaces.kinds == Kind.FLOOR
    is_ceiling = surfaces.is_level & (latitude > 0) & (abs(log_heights - ceiling) < ON_PLANE)
    is_outside = _outside(given, ceiling, lab[..., 0]) & ~surfaces.is_level

    # Only the lintel shows where the wall of a window stands.
    is_glazed = np.logical_or.accumulate(dilate(is_outside, max(1, rows // 64)))
    is_face = (surfaces.kinds == Kind.UPRIGHT) & ~is_glazed
    profile = wall_profile(reach, is_face)
    is_face &= abs(reach - profile) < OFF_PLANE
    walls = find_walls(profile, is_face, is_floor, lab, lines) if lines.axes.has_axes else []
    plan = _joined(log_reaches(walls, 2 * rows), profile)
    is_wall = _on_walls(reach, surfaces, profile, plan)

    # An object hangs on the wall, or stands before it, as a whole.
    hangs = mean_of_each(surfaces.objects, reach > plan - ON_PLANE) > FLAT
    is_wall = np.where(surfaces.objects > 0, hangs & np.isfinite(plan), is_wall)

    plan = np.where(np.isnan(plan), _bridged(profile), plan)
    levels = level_plane(rows, np.where(latitude < 0, np.log(EYE_HEIGHT), ceiling))
    beyond = reach - np.minimum(plan, levels)
    is_window = _windows(beyond, is_outside)
    # A bit of the view, or of a frame, may have been taken for an object.
    is_window |= (surfaces.objects > 0) & (mean_of_each(surfaces.objects, is_window) > 1 - FLAT)
    is_wall |= is_window
    plan = np.where(
        _framed(is_window & (beyond > OFF_PLANE), plan) & is_wall, plan + np.float32(REVEAL), plan
    )
    shell = np.minimum(plan, levels)
    # A wall and a level plane cut each other off only where they are seen to meet, and not in a doorway.
    of_walls = np.where(heightened(is_ceiling | is_window) | (latitude < 0), shell, plan)
    of_levels = np.where(heightened(is_wall), shell, levels)
    return Room(is_wall | is_floor | is_ceiling, is_window, np.where(is_wall, of_walls, of_levels))


def _ceiling(log_heights: Floats, surfaces: Surfaces) -> float:
    """The log of the commonest height above the eye among level surfaces overhead."""
    latitude = latitudes(len(log_heights))[:, None]
    area = np.cos(latitude) * (surfaces.is_level & (latitude > 0.2))
    counts, bins = np.histogram(log_heights, 1200, (-3, NOWHERE), weights=area)
    peak = np.convolve(counts, np.hanning(11), "same").argmax()
    return float(bins[peak : peak + 2].mean()) if counts.any() else NOWHERE


def _joined(plan: Floats, profile: Floats) -> Floats:
    """Where the plan jumps and the depth does not, the jump is spread over a few degrees."""
    jumps = np.nan_to_num(np.roll(plan, -1) - plan)
    seen = np.nan_to_num(abs(np.roll(profile, -4) - np.roll(profile, 3)), nan=1)
    is_false = abs(jumps) > np.maximum(2 * seen, 0.02)
    steps = (jumps * is_false).astype(np.float32)
    rises = np.cumsum(blur(steps[None], len(plan) // 64)[0] - steps)
    return np.asarray(plan + np.roll(rises - np.median(rises), 1), np.float32)


def _bridged(profile: Floats) -> Floats:
    known = np.flatnonzero(np.isfinite(profile))
    if not known.size:
        return np.full_like(profile, NOWHERE)
    return np.interp(range(len(profile)), known, profile[known], period=len(profile)).astype(np.float32)


def _on_walls(reach: Floats, surfaces: Surfaces, profile: Floats, plan: Floats) -> Mask:
    """What lies on the plan's walls, or on a surface that those stand for. Furniture stays in front."""
    as_profile = abs(reach - profile) + (abs(profile - plan) - OFF_PLANE * 0.75).clip(0) + ON_PLANE / 3
    misses = np.nan_to_num(np.fmin(abs(reach - plan), as_profile), nan=1)
    costs = np.where(surfaces.is_level, 0.5, (misses / ON_PLANE - 1).clip(-1, 1))
    costs *= 1 - 0.8 * surfaces.near_edge
    borders = WALL_BORDER * len(reach) / 180 * (1 - 0.9 * surfaces.edges)
    return np.asarray((cheapest_labels(np.stack([0 * costs, costs]), borders) == 1) & np.isfinite(plan))


def _outside(given: Floats, ceiling: float, lightness: Floats) -> Mask:
    """What is too high to be under the ceiling. Less will do for what is lit like day."""
    rows = len(given)
    daylight = smoothstep(dilate(lightness, max(1, rows // 64)) - np.median(lightness), 15, 35)
    height = ceiling + np.log(OUTSIDE_HEIGHTS[0] + daylight * np.diff(OUTSIDE_HEIGHTS))
    return np.asarray(
        (latitudes(rows)[:, None] > 0)
        & (given - level_plane(rows) > height)
        & (given > np.log(OUTSIDE_REACH))
    )


def _windows(beyond: Floats, is_outside: Mask) -> Mask:
    """The openings that look outside. `beyond` is each pixel's log reach less the room's."""
    is_open = beyond > 2 * OFF_PLANE
    parts = components(dilate(is_open, max(1, len(beyond) // 85)))
    # A passage with a small window at its end stays open.
    views = np.bincount(parts.ravel(), (is_outside & is_open).ravel()) / np.bincount(parts.ravel()).clip(1)
    is_window = np.zeros(beyond.shape, bool)
    for part in np.flatnonzero(views > 0.04):
        if (opening := parts == part).any(axis=0).mean() < WIDEST_WINDOW:
            is_window |= opening
    # The ground outside a glass door is closed off too, and what stands in front of a window stays there.
    return np.asarray(
        (is_window & (beyond > -ON_PLANE)) | (np.logical_or.accumulate(is_window) & (beyond > ON_PLANE / 3))
    )


def _framed(is_window: Mask, plan: Floats) -> Mask:
    """The upright rectangle on the wall that holds each window, whose own outline is ragged."""
    heights = np.exp(plan) * np.tan(latitudes(len(is_window)))[:, None]
    parts, is_framed = components(is_window), np.zeros_like(is_window)
    for part in np.unique(parts[is_window]):
        window = parts == part
        sizes = window.sum(axis=0)
        low, high = np.percentile(heights[window], [1, 99])
        is_framed |= (sizes > sizes.max() / 4) & (heights >= low) & (heights <= high)
    return is_framed
