"""Telling things from the room that they are in, and putting their parts together."""

from typing import Literal

import numpy as np

from ...imaging.arrays import Mask
from ...imaging.filters import dilate, shifted
from .relief import STANDS_OUT, Relief

# standing  has the floor under it
# free      stands out on all sides, as a pendant lamp does
# raised    stands out, but may be a beam; an object only as part of one
# flat      low on a wall, with no relief; an object only as part of one
# room      floor, wall, door, shadow or rug
Kind = Literal["standing", "free", "raised", "flat", "room"]

# Steradians: about 3° square.
LEAST_AREA = 0.003
# The share of a thing with no relief that hides floor. A door hides less, and a shadow or a rug more.
HIDES_FLOOR = 0.12, 0.8
# Metres up the wall behind, above which a thing with no relief is no furniture.
HIGHEST_FLAT = 1.4
# Pixels from an outline at which blurred depth shows what lies on either side.
BLUR = 3
# A log of distance: parts of one thing meet with a smaller step than this.
JOINED = 0.12


def kind_of(mask: Mask, relief: Relief) -> Kind:
    if (area := relief.area(mask)) < LEAST_AREA:
        return "room"
    around = relief.ahead[dilate(mask, BLUR + 1) & ~dilate(mask, BLUR - 1)]
    if not around.size:
        return "room"
    behind = max(float(np.percentile(around, 25)), 0)
    if relief.area(mask & (relief.ahead > behind + STANDS_OUT)) < 0.6 * area:
        on_floor = relief.area(mask & relief.is_floor) / area
        if on_floor > HIDES_FLOOR[1] or relief.height[mask].max() > HIGHEST_FLAT:
            return "room"
        return "standing" if on_floor > HIDES_FLOOR[0] else "flat"
    own = float(np.median(relief.ahead[mask]))
    below = shifted(_lower_edge(mask), -BLUR, 0)
    if below.any() and (relief.is_floor & (relief.ahead < max(own / 2, STANDS_OUT)))[below].mean() > 0.4:
        reaches_ceiling = relief.area(mask & ~relief.is_floor & ~relief.is_wall) > 0.05 * area
        return "room" if reaches_ceiling else "standing"
    return "free" if own > 2 * STANDS_OUT and (around < own / 2).mean() > 0.75 else "raised"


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
        is_own = kind in ("standing", "free") or (kind == "raised" and relief.height[mask].min(initial=9) < 1)
        if not numbers[index] and is_own:
            numbers[index] = max(numbers) + 1
        owners[mask] = numbers[index]
    return numbers


def _support(mask: Mask, kind: Kind, owners: np.ndarray, relief: Relief) -> int:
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
