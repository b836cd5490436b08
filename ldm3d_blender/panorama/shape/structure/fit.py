"""The least-squares objective that corrects inexact depth, and the order in which its terms come in.

The unknown is each pixel's log reach. A weight is 1 / variance, in units of a plain link's: the term that
keeps the difference between two neighbours as the depth map has it.
"""

import numpy as np

from ....imaging.arrays import PANORAMA, Bytes, Floats, Mask
from ....imaging.filters import blur, dilate, smoothstep
from ....imaging.resample import BILINEAR, BOX, resize
from ...sphere import EYE_HEIGHT, latitudes
from .lines import Lines
from .poisson import Term, differences, far_ends, solve
from .reach import disparities, foot_disparities, level_plane, log_reach
from .regions import cielab
from .room import Room, find_room
from .straighten import sharpened, straightness
from .surfaces import Kind, Surfaces, find_surfaces

ROWS, ITERATIONS = 256, 30

# Weights on pixels, at ROWS.
DEPTH = 3e-4  # It lies where the depth map says.
TOP = 8e-3  # A near top is TOP_HEIGHT up. Depth models say least about what is nearest.
LINE = 2.0  # It lies on a straight line of the picture.
ROOM = 30.0  # It lies on the floor, the ceiling or a wall.
# Weights on links.
PLANE = 60.0  # What is level stays level, and what is upright stays plumb.
FOOT = 5.0  # What stands on the floor meets it.
EDGE = 4e-3  # Two sides of a depth edge keep their ratio.

# Metres: the height of beds and seats, and that below which a level surface is the floor.
TOP_HEIGHT, LOWEST_TOP = 0.6, 0.25
# An upright face that the depth map tilts by this much is only as stiff as a plain link.
TILTED = 0.1
# Beyond a step of this share of the distance, an edge's error grows with its size.
GREAT_STEP = 0.15
# Outside a room, a line shorter than these radians may be part of a curve.
LONG_LINE = np.radians(15)
# Nothing is nearer than this many metres, sideways or up: it would be inside the viewer's head travel.
CLEARANCE = 0.45


def room_distances(foot: Floats, color: Bytes, lines: Lines, is_estimated: bool) -> Floats:
    """Metres along each ray of a room, with infinity for the sky, from foot angles with 0 for the sky.

    Estimated depth has nothing beneath its floor, and exaggerates what is near.
    """
    rows = _grid_rows(foot, ROWS)
    small, lab = _resized(foot, rows), cielab(color, rows)
    surfaces = find_surfaces(small, lab, is_estimated)
    given, floor = log_reach(small), level_plane(rows, np.log(EYE_HEIGHT))
    links, depth = _link_term(given, surfaces), _depth_term(small, surfaces, is_estimated)
    is_floor = surfaces.main_floor
    reach = solve(np.where(is_floor, floor, given), depth + Term(ROOM * is_floor, floor), links, ITERATIONS)

    surfaces = surfaces.with_tops(reach < floor + np.log(1 - LOWEST_TOP / EYE_HEIGHT))
    room = find_room(reach, given, surfaces, lab, lines)
    reach = _under_tops(_in_room(reach, room, depth, links, lines), surfaces)
    reach = np.maximum(reach, np.minimum(level_plane(rows), 0) + np.log(np.float32(CLEARANCE)))

    source = disparities(log_reach(foot))
    is_rough = np.maximum(surfaces.near_edge, surfaces.kinds == Kind.FREE)
    has_detail = is_rough * dilate(~room.is_on) * ~dilate(room.is_window)
    disparity = _enlarged(disparities(reach), _resized(source, _grid_rows(foot, 2 * ROWS)), has_detail)
    disparity = _enlarged(
        _straightened(disparity, lines, room.is_on + ROOM * dilate(room.is_window, 2)), source, has_detail
    )
    return _distances(disparity, (foot <= 0) & (_resized(room.is_on, len(foot)) < 0.5), is_estimated)


def straightened_distances(foot: Floats, lines: Lines, is_estimated: bool) -> Floats:
    """As `room_distances`, for any other place: only long lines count, and those only if it is built."""
    disparity = source = foot_disparities(foot)
    if lines.axes.is_built:
        small = _resized(source, _grid_rows(foot, 2 * ROWS))
        disparity = _enlarged(
            _straightened(small, lines.longer_than(LONG_LINE), foot <= 0), source, np.ones((1, 2), np.float32)
        )
    return _distances(disparity, foot <= 0, is_estimated)


def _grid_rows(panorama: Floats, most: int) -> int:
    return min(most, 1 << (len(panorama).bit_length() - 1))


def _distances(disparity: Floats, is_sky: Mask, has_level_ground: bool) -> Floats:
    disparity = np.where(is_sky, np.float32(0), disparity)
    if has_level_ground:
        disparity = np.maximum(
            disparity, -np.sin(latitudes(len(disparity)))[:, None] / np.float32(EYE_HEIGHT)
        )
    with np.errstate(divide="ignore"):
        return np.asarray(1 / abs(disparity))


def _depth_term(foot: Floats, surfaces: Surfaces, is_estimated: bool) -> Term:
    latitude = latitudes(len(foot))[:, None]
    area = np.cos(latitude) * (ROWS / len(foot)) ** 2
    # A small error in a steep foot angle is a large one in reach.
    trust = smoothstep(foot, 1.3, 0.7).clip(0.02) * smoothstep(abs(latitude), 1.2, 0.7).clip(0.02)
    is_top = (surfaces.kinds == Kind.LEVEL) & (latitude < 0) & is_estimated
    tops = Term(
        TOP * area * is_top * smoothstep(foot, 0.7, 1.1),
        level_plane(len(foot), np.log(EYE_HEIGHT - TOP_HEIGHT)),
    )
    return Term(DEPTH * area * trust + (foot <= 0), log_reach(foot)) + tops


def _link_term(given: Floats, surfaces: Surfaces) -> Term:
    """Each link rises as its kind of surface does, but at a depth edge or a free surface, as it was given."""
    kinds, others, edges = surfaces.kinds, far_ends(surfaces.kinds), surfaces.edges
    level = np.float32(0.5) * surfaces.is_level + np.float32(0.5) * far_ends(surfaces.is_level)
    is_known = np.maximum(kinds, others) < Kind.FREE
    # An upright face may run any way.
    is_known[1] &= level[1] == 1
    own = differences(given)
    own[1, :, -1] *= edges[1, :, -1]  # The seam is no step.
    ideal = level * differences(level_plane(len(given)))
    is_foot = (np.minimum(kinds, others) == Kind.FLOOR) & (level < 1)
    variance = 1 / np.select([~is_known, kinds == others, is_foot], [1, PLANE, FOOT], 1)
    variance += edges**2 / EDGE * (1 + (own / GREAT_STEP) ** 2)
    variance[0] += (surfaces.tilt / TILTED) ** 4
    # Columns crowd together toward the poles.
    width = np.cos(latitudes(len(given))).clip(0.2)[:, None]
    return Term(
        np.stack([width, 1 / width]) / variance, np.where(is_known, ideal + edges * (own - ideal), own)
    )


def _in_room(reach: Floats, room: Room, depth: Term, links: Term, lines: Lines) -> Floats:
    """With the room's planes held, and the rest following them and the lines."""
    # What was seen through a window must not drag its frame along.
    weight = np.where(room.is_window | far_ends(room.is_window), EDGE * links.weight, links.weight)
    links = Term(
        weight, np.where(room.is_on & far_ends(room.is_on), differences(room.log_reach), links.target)
    )
    pixels = Term(depth.weight * ~room.is_on, depth.target) + Term(ROOM * room.is_on, room.log_reach)
    reach = solve(np.where(room.is_on, room.log_reach, reach), pixels, links, ITERATIONS)
    straight = straightness(disparities(reach), lines)
    return solve(reach, pixels + Term(LINE * straight.weight, reach - straight.target), links, ITERATIONS)


def _under_tops(reach: Floats, surfaces: Surfaces) -> Floats:
    """The face beneath a level top does not rise above it."""
    rows = np.arange(len(reach))[:, None]
    level = level_plane(len(reach))
    is_top = (surfaces.kinds == Kind.LEVEL) & (2 * rows > len(reach))
    top, end = (
        np.maximum.accumulate(rows * each)
        for each in (is_top, (surfaces.near_edge > 0.5) | surfaces.is_level)
    )
    plane = level + np.take_along_axis(
        blur((reach - level) * is_top, 6) / blur(is_top * np.float32(1), 6).clip(1e-6), top, axis=0
    )
    return np.where((top > 0) & (top == end), np.maximum(reach, plane), reach)


def _straightened(disparity: Floats, lines: Lines, holds: np.ndarray) -> Floats:
    """The line term once more, on a finer grid, where a line's two sides can part.

    `holds` is how firmly each pixel keeps its place, as a multiple of a line's weight.
    """
    disparity = sharpened(disparity, lines)
    nothing = np.zeros_like(disparity)
    held = Term(0.01 + LINE * _resized(holds, len(disparity)), nothing)
    links = Term(1 / (1 + (differences(np.log(disparity)) / 0.03) ** 4) + EDGE, nothing)
    for _ in range(2):
        straight = straightness(disparity, lines)
        disparity = disparity * np.exp(
            solve(nothing, held + Term(LINE * straight.weight, straight.target), links, 6)
        )
    return disparity


def _resized(values: np.ndarray, rows: int) -> Floats:
    plane = values.astype(np.float32, copy=False)
    kernel = BOX if rows < len(plane) else BILINEAR
    return plane if len(plane) == rows else resize(plane, (rows, 2 * rows), PANORAMA, kernel)


def _enlarged(disparity: Floats, source: Floats, has_detail: Floats) -> Floats:
    """At the size of `source`, with its finer detail where that is wanted. Disparity is linear on a plane."""
    rows = len(source)
    detail = source / _resized(_resized(source, len(disparity)), rows)
    return np.asarray(_resized(disparity, rows) * detail ** _resized(has_detail, rows))
