"""What the outlines of objects say of a shape: where it breaks, and where things stand.

`objects` is a label picture: 0 for none, and n for the whole of object n. `foot` is as in `structure.reach`.
"""

import numpy as np

from ...imaging.arrays import Bytes, Floats, Ints
from ...imaging.filters import dilate, erode, neighbours, shifted, smoothstep
from ..sphere import EYE_HEIGHT, latitudes
from .structure.reach import FARTHEST, STEEPEST, log_reach
from .structure.regions import cielab, mean_of_each

# Degrees either side of an outline over which a depth map mixes its two sides. No leg is wider than that.
BLUR = 1.3
# Metres: the height of a leg, which is plumb above its foot, and the play in a depth map's heights along an
# outline. A thing whose lowest part is twice as high hangs.
LEG = 0.25
# The share of a depth map's step under a thing that is believed to be a gap, and not exaggeration.
GAP = 0.7
# Radians. An edge that is turned any farther from the eye is a thing's side, and may overhang.
SPAN = 1.2
# The least difference in CIELAB between a leg and the floor beside it.
LEG_CONTRAST = 4


def cut_out(foot: Floats, objects: np.ndarray, degrees: float = BLUR) -> Floats:
    """With a step on every outline: within `degrees` of it, each side is carried on from farther inside.

    An object is carried on plumb, as legs are. What lies behind it keeps its slope.
    """
    if not objects.any():
        return foot
    (height, width), radius = foot.shape, max(1, round(degrees * len(foot) / 180))
    is_mixed = dilate(objects, radius) != erode(objects, radius)
    at = np.flatnonzero(is_mixed)
    down, right = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]).T[..., None]
    around = (at // width + down).clip(0, height - 1) * width + (at + right) % width
    is_same = objects.take(around) == objects.take(at)
    result, is_known = foot.copy(), ~is_mixed
    slope = np.gradient(foot, axis=0).clip(0, np.pi / height) * (objects == 0)
    slope[: height // 2] = 0
    while (is_reached := (is_source := is_same & is_known.take(around)).any(axis=0)).any():
        reached, sources = at[is_reached], around[:, is_reached]
        weights = is_source[:, is_reached] / is_source[:, is_reached].sum(axis=0)
        result.put(reached, (weights * (result.take(sources) - down * slope.take(sources))).sum(axis=0))
        slope.put(reached, (weights * slope.take(sources)).sum(axis=0))
        is_known.put(reached, True)
        at, around, is_same = at[~is_reached], around[:, ~is_reached], is_same[:, ~is_reached]
    return result.clip(0)


def footings(foot: Floats, objects: np.ndarray, is_floor: np.ndarray) -> tuple[Floats, Floats]:
    """For each pixel of a leg or a base: how surely it stands, from 0 to 1, and its foot angle if so.

    A thing meets the floor where its outline borders it, comes lowest, and shows the least step in depth.
    """
    height, width = foot.shape
    dips, rows = -latitudes(height), np.arange(height)[:, None]
    sure, target = np.zeros((2, height, width), np.float32)
    floor = shifted(foot, 1, 0) - np.float32(np.pi / height)
    for label in np.unique(objects[height // 2 :][objects[height // 2 :] > 0]):
        is_object = objects == label
        columns = np.flatnonzero(is_object.any(axis=0))
        is_object = is_object[:, columns]
        lowest = (is_object * rows).max(axis=0)
        dip = (dips[lowest] + np.pi / height / 2).clip(FARTHEST, STEEPEST)
        under = (lowest + 1).clip(max=height - 1), columns
        is_over_floor = is_floor[under] & (objects[under] == 0)
        if not is_over_floor.any():
            continue
        lead = (foot - floor)[lowest, columns].clip(0)
        above = EYE_HEIGHT * (1 - np.tan(dip) / np.tan((dip + lead).clip(max=STEEPEST)))
        least = above[is_over_floor].min()
        hull = _hull(columns, dip, width)
        gap = EYE_HEIGHT * (1 - np.tan(dip) / np.tan(hull))
        misses = ((above - least) / LEG) ** 2 + (2 * gap / LEG) ** 2
        stands = is_over_floor * np.exp(-misses) * smoothstep(least, 2 * LEG, LEG)
        # Seen from straight above, an outline is the edge of a top.
        stands *= smoothstep(dip, 1.2, 1)
        is_leg = is_object & (np.tan(dips)[:, None] > (1 - LEG / EYE_HEIGHT) * np.tan(dip))
        sure[:, columns] += is_leg * stands
        target[:, columns] += is_leg * np.maximum(hull, dip + GAP * lead)
    return sure, target


def stood(foot: Floats, objects: np.ndarray) -> Floats:
    """With each object that stands on level ground moved, as a whole, to where it meets it."""
    if not objects.any():
        return foot
    dips = -latitudes(len(foot))[:, None]
    is_ground = (dips > 0) & (np.tan(dips) > (1 - LEG / EYE_HEIGHT) * np.tan(foot.clip(0, STEEPEST)))
    sureness, standing = footings(foot, objects, is_ground)
    moves = mean_of_each(objects, log_reach(standing) - log_reach(foot), sureness)
    moves *= mean_of_each(objects, sureness > 0.3) > 0
    return np.asarray(np.arctan(np.tan(foot.clip(0, STEEPEST)) * np.exp(-moves)))


def _hull(columns: Ints, dip: Floats, width: int) -> np.ndarray:
    """The dips of the convex hull of an outline that lies on the floor, which runs from leg to leg."""
    turns = (columns - np.arange(0, width, 4)[:, None]) * (2 * np.pi / width)
    facing = np.cos(turns)
    nearest = np.where(facing > 0, facing / np.tan(dip), np.inf).min(axis=1, keepdims=True)
    return np.asarray(np.arctan(np.where(facing > np.cos(SPAN), facing / nearest, np.inf).min(axis=0)))


def with_legs(objects: np.ndarray, color: Bytes) -> np.ndarray:
    """With the thin legs that outlines miss: streaks that run down from an object, unlike what is beside."""
    height = len(objects)
    if not objects.any():
        return objects
    lab, side = cielab(color, height)[height // 2 :], max(1, round(BLUR * height / 180))
    left, right = (lab - each for each in neighbours(lab, 1, side))
    # Both sides must differ the same way, or it is the edge of something wide.
    streak = np.sqrt(np.einsum("...c,...c", left, right).clip(0))
    is_streak = streak > np.maximum(LEG_CONTRAST, np.linalg.norm(left - right, axis=-1) / 2)
    # Just under a thing, its own colour is blurred over the leg and what is beside it.
    is_streak |= shifted(is_streak, 1, 0)
    objects = objects.copy()
    lower, tan = objects[height // 2 :], np.tan(-latitudes(height)[height // 2 :])
    legs, top = np.zeros_like(lower), np.zeros(lower.shape[1])
    for row in range(1, len(lower)):
        top = np.where(lower[row - 1], tan[row - 1], top)
        legs[row] = np.maximum(lower[row - 1], legs[row - 1]) * (is_streak[row] & (lower[row] == 0))
        # What runs on for longer than a table's leg is a joint in the floor.
        legs[:, (legs[row] > 0) & (top < tan[row] / 2)] = 0
    lower += legs * ((legs > 0).sum(axis=0) >= side)
    return objects
