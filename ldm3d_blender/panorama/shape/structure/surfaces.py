"""Telling floor, level tops, upright faces and depth edges apart, by the slope of the foot angle.

A depth model misjudges distances, but it shows well where a surface turns: the foot angle stays the same up
a wall, and changes with latitude across anything level.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ....imaging.arrays import PANORAMA, Floats, Ints, Mask
from ....imaging.filters import blur, dilate, erode, neighbours, shifted, smoothstep
from ....imaging.resample import BILINEAR, resize
from ...sphere import EYE_HEIGHT, latitudes
from ..latitude_bands import WALLS, averaged, share
from .poisson import differences, far_ends
from .reach import FARTHEST, NEAREST, log_reach
from .regions import cheapest_labels, components, mean_of_each

# Labelling costs. A pixel pays from 0 to 1 for a slope that is unlike its label's, or this to keep its own.
FREE_COST = 0.33
NEVER = 9
# How far a slope may stray at no cost, as a share of a level surface's.
LEVEL_PLAY, UPRIGHT_PLAY = 0.18, 0.08
# Models round off the foot of a near wall on the floor's side, so the floor has this edge in doubtful slopes.
ROUNDING = 0.5
# A border between labels costs this many degrees of wrong slope, or a share of that on a colour edge.
BORDER_COST, EDGE_BORDER = 3.0, 0.2
# The difference in CIELAB between neighbouring pixels that makes half an edge.
COLOR_EDGE = 3.0
# Slopes this far from a surface's own, in foot angle per angle of view, begin and complete a depth edge.
EDGE_SLOPES = 0.4, 0.95
# How far the floor's foot angle strays, in radians: everywhere, and in addition at 45° down.
FLOOR_WAVER = 0.03, 0.04
# Between these latitudes, foot angles come to differ too little to tell a top from the floor.
STEEP = 0.95, 1.15
# An object lies flat, as a rug, a shadow or a painting does, if this much of it is on the floor or a wall.
FLAT = 0.8
# Metres: a level surface any higher is not the floor.
LOWEST_TOP = 0.25
# Metres. A near top that estimated depth puts higher than any counter is swollen.
TOO_HIGH = 0.98, 1.12
# The share of a thing that its top must be, for its height to count.
LEAST_TOP = 0.1
# Models ring at the poles, so beyond this latitude there are no edges and everything is level.
POLAR = 1.35, 1.45


class Kind(IntEnum):
    FLOOR = 0
    LEVEL = 1
    UPRIGHT = 2
    FREE = 3


@dataclass(frozen=True, eq=False)
class Surfaces:
    """kinds    a `Kind` for each pixel
    edges    for each link, from 0 within a surface to 1 across a depth edge
    swollen  for each pixel, from 0 to 1: it is of a near thing whose estimated depth is far too near
    objects  the labels of whole objects, none of which is floor
    """

    kinds: Ints
    edges: Floats
    swollen: Floats
    objects: np.ndarray

    @property
    def is_level(self) -> Mask:
        return np.asarray(self.kinds <= Kind.LEVEL)

    @property
    def main_floor(self) -> Mask:
        """The largest stretch of floor that no depth edge crosses."""
        parts = components((self.kinds == Kind.FLOOR) & self.is_smooth)
        areas = np.bincount(parts.ravel(), (np.cos(latitudes(len(parts)))[:, None] * (parts > 0)).ravel())
        return np.asarray((parts == areas.argmax()) & (parts > 0))

    def corrected(self, objects: np.ndarray) -> np.ndarray:
        """Labels as the depth bears them out. What is beneath a thing with no depth edge between is its base,
        if that passes for floor or leads down to it. Any other floor is a rug or a shadow."""
        rows, is_floor = np.arange(len(objects))[:, None], self.kinds == Kind.FLOOR
        is_object, is_edge = objects > 0, self.edges[0] > 0.5
        body, edge, floor = (
            np.maximum.accumulate(rows * each) for each in (is_object & ~is_floor, is_edge, is_floor)
        )
        is_under, tan = edge < body, np.tan(-latitudes(len(objects)))
        next_floor = np.minimum.accumulate(np.where(is_floor, rows, len(rows) - 1)[::-1])[::-1]
        is_base = (
            is_under & (floor < body) & (tan[body] > (1 - 2 * LOWEST_TOP / EYE_HEIGHT) * tan[next_floor])
        )
        # The last row before the floor is the blur of the outline.
        is_base &= shifted(is_base, 1, 0)
        is_flat = dilate(erode(is_object & is_floor & ~is_under), 2) & is_floor
        is_flat |= is_object & (mean_of_each(objects, is_floor) > FLAT)
        return np.where(is_base & ~is_object, np.take_along_axis(objects, body, axis=0), objects * ~is_flat)

    def with_heights(self, heights: Floats) -> "Surfaces":
        """With floor and tops told apart by their metres above the floor, where those leave no doubt."""
        is_open = self.is_level & (self.objects == 0) & (latitudes(len(heights)) < 0)[:, None]
        choices = [is_open & (heights > LOWEST_TOP), is_open & (heights < LOWEST_TOP / 2)]
        return replace(self, kinds=np.select(choices, [Kind.LEVEL, Kind.FLOOR], self.kinds))

    @property
    def is_smooth(self) -> Mask:
        return self.near_edge < 0.3

    @property
    def near_edge(self) -> Floats:
        """For each pixel, the strongest edge that touches it."""
        down, right = self.edges
        return np.asarray(np.max([down, right, shifted(down, -1, 0), shifted(right, 0, -1)], axis=0))


def find_surfaces(foot: Floats, lab: Floats, objects: np.ndarray, is_estimated: bool) -> Surfaces:
    """`foot` is in radians and `lab` is CIELAB, on the grid of `objects`."""
    latitude = latitudes(len(foot))[:, None]
    level_slope, lean = slopes(foot)
    sideways = abs(np.gradient(foot, axis=1)) * len(foot) / np.pi / np.cos(latitude).clip(0.5)
    on_edge = smoothstep(np.maximum(np.maximum(-lean, lean - 1) * level_slope, sideways / 2), *EDGE_SLOPES)
    polar = 2 * smoothstep(abs(latitude), *POLAR)
    steep = smoothstep(abs(latitude), *STEEP)
    say = 1 - dilate(on_edge)
    level = _cost(np.maximum(1 - lean, 0.6 * (lean - 1)) - LEVEL_PLAY * (1 + 1.5 * steep)) * say + smoothstep(
        abs(latitude), 0.06, 0.01
    )
    bias = floor_bias(foot)
    raised = (foot - bias + latitude) / _floor_waver(latitude)
    raised = raised if is_estimated else abs(raised)
    is_off_floor = smoothstep(raised, 0.6, 1.6)
    # Straight down, everything has much the same foot angle, but a top's rises more slowly than the floor's.
    is_off_floor += (0.5 + say * (smoothstep(lean * level_slope, 0.95, 0.7) - 0.5) - is_off_floor) * steep
    costs = np.stack(
        [
            level
            - ROUNDING * level * (1 - level) * smoothstep(foot, 0.25, 0.45)
            + 0.5 * is_off_floor
            + smoothstep(raised, 2, 5)
            + NEVER * (latitude > 0),
            level + 0.5 * (1 - is_off_floor) * (latitude < 0),
            _cost(abs(lean) - UPRIGHT_PLAY) * say + polar,
            FREE_COST * say + polar + 0.02,
        ]
    )
    costs[: Kind.FREE] += NEVER * (foot <= 0) * (latitude > 0)
    costs[Kind.LEVEL] = np.where(objects, level, costs[Kind.LEVEL])
    costs[Kind.FLOOR] += NEVER * (objects > 0)
    contrast = np.linalg.norm(differences(lab), axis=-1) / COLOR_EDGE
    borders = (EDGE_BORDER + (1 - EDGE_BORDER) / (1 + contrast**2)) * (
        1 - (1 - EDGE_BORDER) * np.maximum(on_edge, far_ends(on_edge))
    )
    borders *= BORDER_COST * len(foot) / 180 * (objects == far_ends(objects))
    kinds = cheapest_labels(costs, borders)
    # What one stands on is what most of the ring around it is.
    last = np.count_nonzero(latitude > -POLAR[0])
    kinds[last:] = Kind.LEVEL if (kinds[last - 1] == Kind.LEVEL).mean() > 0.5 else Kind.FLOOR
    # A top ends above the floor, and an object before its background, however small the step in depth.
    is_top = (kinds == Kind.LEVEL) & (latitude < 0) & (np.maximum(is_off_floor, steep) > 0.8)
    is_outline = ((objects > 0) != (far_ends(objects) > 0)) & ~(is_top & far_ends(is_top))
    is_cut = (dilate(is_top) & dilate(kinds == Kind.FLOOR)) | is_outline
    swollen = _swollen(foot - bias, kinds, objects) * is_estimated
    # The steps within a swollen object are as false as its size.
    edges = np.maximum(_edges(foot, kinds, level_slope) * (1 - swollen * (objects > 0)), is_cut)
    return Surfaces(kinds, edges, swollen, objects)


def _swollen(foot: Floats, kinds: Ints, objects: np.ndarray) -> Floats:
    """Near tops that come out higher than any counter, with what is around them or shares their label."""
    latitude, radius = latitudes(len(foot))[:, None], len(foot) // 6
    is_near = smoothstep(foot, 0.6, 0.9) * (latitude < 0) * (kinds != Kind.FLOOR)
    tops = is_near * (kinds == Kind.LEVEL)
    heights = EYE_HEIGHT + np.exp(log_reach(foot)) * np.tan(latitude)
    height = blur(tops * heights, radius) / blur(tops, radius).clip(LEAST_TOP)
    of_objects = mean_of_each(objects, heights, tops)
    return np.where(
        objects,
        smoothstep(of_objects, *TOO_HIGH) * (mean_of_each(objects, tops) > LEAST_TOP),
        is_near * smoothstep(height, *TOO_HIGH),
    )


def planar_share(foot: Floats) -> float:
    """How much of what is above the horizon is level or upright by its depth alone, from 0 to 1."""
    lean = slopes(averaged(foot, 64))[1]
    return share((abs(lean) < 2 * UPRIGHT_PLAY) | (abs(lean - 1) < 1.5 * LEVEL_PLAY), *WALLS)


def _cost(miss: Floats) -> Floats:
    return np.asarray((1.25 * miss).clip(0, 1))


def slopes(foot: Floats) -> tuple[Floats, Floats]:
    """The slope that a level surface would have at each pixel, toward the nearer pole, and the actual slope
    as a share of that: 0 if upright, 1 if level."""
    latitude = latitudes(len(foot))[:, None]
    exact = np.sin(2 * foot.clip(FARTHEST, NEAREST)) / np.sin(2 * abs(latitude)).clip(0.05)
    # Toward the poles a level surface has nearly the floor's slope, and the formula only magnifies errors.
    level = (1 + (exact - 1) * smoothstep(abs(latitude), *STEEP[::-1])).clip(0.6, 4)
    return level, np.gradient(foot, axis=0) * -np.sign(latitude) * np.float32(len(foot) / np.pi) / level


def floor_bias(foot: Floats) -> Floats:
    """By how many radians the floor's foot angle is too great, broadly: a robust mean over some 45°."""
    small = averaged(foot, 64)
    dip = -latitudes(len(small))[:, None]
    is_level = (abs(slopes(small)[1] - 1) < 0.3) & (dip > 0.1) & (dip < STEEP[0])
    bias, radius = np.zeros_like(small), len(small) // 4
    for _ in range(4):
        weight = np.where(is_level, np.exp(-(((small - dip - bias) / _floor_waver(dip)) ** 2)), np.float32(0))
        bias = blur(weight * (small - dip), radius) / (blur(weight, radius) + 0.02)
    return resize(bias, foot.shape, PANORAMA, BILINEAR)


def _floor_waver(dip: Floats) -> Floats:
    return np.asarray(FLOOR_WAVER[0] + FLOOR_WAVER[1] * abs(np.sin(2 * dip)))


def _edges(foot: Floats, kinds: Ints, level_slope: Floats) -> Floats:
    latitude = latitudes(len(foot))[:, None]
    down, right = differences(foot) * np.float32(len(foot) / np.pi)
    down *= -np.sign(latitude)
    is_level = kinds <= Kind.LEVEL
    may_slope = dilate(kinds != Kind.UPRIGHT, 2)
    # A wall that recedes has a slope of its own from side to side.
    sideways = np.where(is_level & far_ends(is_level)[1], 1.2, 0.5)
    excess = np.stack([np.maximum(-down, down - may_slope * level_slope), abs(right) * sideways])
    # A model's errors grow with its values.
    excess /= np.where(dilate(is_level, 2), 1, (2 * foot).clip(0.3))
    # The two sides of the picture disagree where they meet.
    excess[1, :, -1] /= 10
    cores, skirts = (
        smoothstep(excess, *EDGE_SLOPES),
        smoothstep(excess, 0.15 * EDGE_SLOPES[0], EDGE_SLOPES[0]),
    )
    beside = np.stack([np.maximum(*neighbours(core, axis)) for axis, core in enumerate(cores)])
    return np.asarray(np.maximum(cores, skirts * beside) * smoothstep(abs(latitude), *POLAR[::-1]))
