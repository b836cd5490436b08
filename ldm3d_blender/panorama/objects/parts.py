"""Telling things from the room that they are in, and putting their parts together."""

from typing import Literal

import numpy as np

from ...imaging.arrays import Ints, Mask
from ...imaging.filters import dilate, erode, shifted
from .relief import STANDS_OUT, Relief

# standing  has the floor under it
# free      stands out on all sides, as a pendant lamp does
# raised    stands out, but may be a beam; an object only if low, or as part of one
# flat      low on a wall, with no relief; likewise
# room      floor, wall, door, shadow or rug
Kind = Literal["standing", "free", "raised", "flat", "room"]

# Steradians: about 3° square.
LEAST_AREA = 0.003
# With this share of it on the floor, a thing of little relief is a shadow or a rug.
ALL_FLOOR = 0.8
# A log of distance: furniture that the depth all but misses still stands out by this.
FAINT = 0.01
# Metres up the wall behind. Furniture with no relief starts below the first, and ends between the others.
FLAT_FOOT, FLAT_TOPS = 0.15, (0.4, 1.4)
# The share of the ceiling's height that only pillars, beams and lamps reach.
BUILT_IN = 0.85
# Pixels from an outline at which blurred depth shows what lies on either side.
BLUR = 3
# A log of distance: parts of one thing meet with a smaller step than this.
JOINED = 0.12
# Two objects are one if they join along this share of the smaller one's outline: the first if their colours
# are within this CIELAB distance, and the second in any case.
SEAM_ALIKE, SEAM_UNLIKE, ALIKE = 0.12, 0.45, 12


def kind_of(mask: Mask, relief: Relief) -> Kind:
    if (area := relief.area(mask)) < LEAST_AREA:
        return "room"
    ring = dilate(mask, BLUR + 1) & ~dilate(mask, BLUR - 1)
    if not ring.any() or np.median(relief.depth[mask]) > np.percentile(relief.depth[ring], 60) + JOINED:
        return "room"
    around, own = relief.ahead[ring], float(np.median(relief.ahead[mask]))
    on_floor = relief.area(mask & relief.is_floor) / area
    # Blurred depth raises the shadow beside a thing, but it keeps the floor's colour.
    is_floor_colored = (floor := ring & relief.is_floor & ~relief.stands_out).any() and _are_alike(
        mask, floor, relief
    )
    if on_floor > ALL_FLOOR and own < STANDS_OUT * (4 if is_floor_colored else 2):
        return "room"
    behind = max(float(np.percentile(around, 25)), 0)
    if relief.area(mask & (relief.ahead > behind + STANDS_OUT)) < 0.6 * area:
        low, high = np.percentile(relief.height[mask], [3, 99])
        has_hint = own > behind + FAINT or on_floor > 1 - ALL_FLOOR
        if not (has_hint and FLAT_TOPS[0] < high < FLAT_TOPS[1]) or _are_alike(mask, ring, relief):
            return "room"
        return "standing" if low < FLAT_FOOT else "flat"
    is_free = own > 2 * STANDS_OUT and (around < own / 2).mean() > 0.75
    low, high = np.percentile(relief.own_height[mask], [2, 98]) / relief.height.max()
    if high > BUILT_IN and (low < 0.5 or not is_free):
        return "room"
    below = shifted(_lower_edge(mask), -BLUR, 0)
    if below.any() and (relief.is_floor & (relief.ahead < max(own / 2, STANDS_OUT)))[below].mean() > 0.4:
        return "standing"
    return "free" if is_free else "raised"


def assembled(masks: list[Mask], kinds: list[Kind], relief: Relief) -> list[int]:
    """The number of the object that each part belongs to, from 1, or 0 for none.

    A part belongs to what it rests on, so a plant goes with its pot and a cushion with its sofa.
    """
    owners = np.zeros(relief.ahead.shape, np.intp)
    numbers = [0] * len(masks)
    # From the floor up, so that what holds a part is settled before it.
    for index in sorted(
        range(len(masks)), key=lambda i: (kinds[i] != "standing", -np.nonzero(masks[i])[0].max())
    ):
        mask, kind = masks[index] & (owners == 0), kinds[index]
        if kind != "standing":
            numbers[index] = _support(mask, kind, owners, relief)
        is_own = kind in ("standing", "free") or relief.own_height[mask].min(initial=9) < (
            0.5 if kind == "flat" else 1
        )
        if not numbers[index] and is_own:
            numbers[index] = max(numbers) + 1
        owners[mask] = numbers[index]
    return _merged(numbers, owners, relief)


def _merged(numbers: list[int], owners: Ints, relief: Relief) -> list[int]:
    """With the objects that are parts of one another joined, such as a sofa's back and its seat."""
    for number in np.argsort(np.bincount(owners.ravel())).tolist():
        mask = owners == number
        if not number or not mask.any():
            continue
        ring = dilate(mask, BLUR) & ~mask
        is_level = abs(relief.depth - dilate(np.where(erode(mask), relief.depth, -np.inf), BLUR + 1)) < JOINED
        # A step counts against joining, but a cushion that a sofa surrounds belongs to it all the same.
        around = np.bincount(owners[ring], minlength=2) / ring.sum()
        level = np.bincount(owners[ring & is_level], minlength=len(around)) / ring.sum()
        shares = np.where(around > 0.5, around, level)
        for other in np.argsort(-shares[1:])[:2] + 1:
            if shares[other] > SEAM_UNLIKE or (
                shares[other] > SEAM_ALIKE and _are_alike(mask, ring & (owners == other), relief)
            ):
                owners[mask], numbers = other, [int(other) if each == number else each for each in numbers]
                break
    return [sorted({0, *numbers}).index(each) for each in numbers]


def _support(mask: Mask, kind: Kind, owners: Ints, relief: Relief) -> int:
    edge = _lower_edge(mask)
    under = np.where(edge, shifted(owners, BLUR, 0), 0)
    step = abs(shifted(relief.depth, BLUR, 0) - shifted(relief.depth, -BLUR, 0))
    votes = np.bincount(under[step < JOINED], minlength=2)[1:]
    return int(votes.argmax()) + 1 if votes.max() > (0.6 if kind == "flat" else 0.15) * edge.sum() else 0


def _lower_edge(mask: Mask) -> Mask:
    """The lowest pixel in each column."""
    edge = np.zeros_like(mask)
    columns = np.flatnonzero(mask.any(axis=0))
    edge[len(mask) - 1 - mask[::-1, columns].argmax(axis=0), columns] = True
    return edge


def _are_alike(one: Mask, other: Mask, relief: Relief) -> bool:
    """Lightness counts half, since shading changes it."""
    first, second = (np.median(relief.color[each], axis=0) for each in (one, other))
    return bool(np.linalg.norm((first - second) * (0.5, 1, 1)) < ALIKE)
