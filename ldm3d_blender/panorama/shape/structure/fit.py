"""Correcting inexact depth: the order in which the objective's terms come in. See `terms`."""

from dataclasses import dataclass

import numpy as np

from ....imaging.arrays import PANORAMA, Bytes, Floats, Mask
from ....imaging.fill import push_pull
from ....imaging.filters import blur, dilate, erode
from ....imaging.resample import BILINEAR, BOX, nearest, resize
from ...sphere import EYE_HEIGHT, latitudes
from ..outlines import cut_out, footings, stood, with_legs
from .lines import Lines
from .poisson import Term, differences, far_ends, solve
from .reach import FARTHEST, disparities, foot_angles, foot_disparities, level_plane, log_reach
from .regions import cielab, components, heightened, mean_of_each
from .room import Room, find_room
from .straighten import Strips, sharpened, straightness
from .surfaces import Kind, Surfaces, find_surfaces
from .terms import DEPTH, EDGE, LINE, ROOM, ROUGH, ROWS, depth_term, link_term

ITERATIONS = 20
# The Cauchy scale, as a share of the distance, beyond which depth that the first solve overruled fades out.
OVERRULED = 0.15
# Outside a room, a line shorter than these radians may be part of a curve.
LONG_LINE = np.radians(15)
# Nothing is nearer than this many metres, sideways or up: it would be inside the viewer's head travel.
CLEARANCE = 0.45


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of a place besides its depth values. The maps are on the depth's grid.

    objects       labels whole objects from 1, and is 0 elsewhere
    is_measured   False where the depth was missing or faulty, and has been filled in
    is_estimated  such depth has nothing beneath its floor, and exaggerates what is near
    """

    color: Bytes
    lines: Lines
    objects: np.ndarray
    is_measured: Mask
    is_estimated: bool


def room_distances(foot: Floats, evidence: Evidence) -> Floats:
    """Metres along each ray of a room, with infinity for the sky, from foot angles with 0 for the sky."""
    rows, lines, objects = _grid_rows(foot, ROWS), evidence.lines, evidence.objects
    lab = cielab(evidence.color, rows)
    if objects.any():
        plain = find_surfaces(
            _resized(foot, rows), lab, np.zeros((rows, 2 * rows), int), evidence.is_estimated
        )
        labels = nearest(objects, rows)
        better = plain.corrected(labels)
        objects = np.where(nearest(better == labels, len(foot)), objects, nearest(better, len(foot)))
        objects = with_legs(objects, evidence.color)
    foot, labels = cut_out(foot, objects), nearest(objects, rows)
    small = np.where(dilate(labels) == erode(labels), _resized(foot, rows), nearest(foot, rows))
    surfaces = find_surfaces(small, lab, labels, evidence.is_estimated)
    stands = _standing_term(foot, objects, surfaces)
    confidence = _resized(evidence.is_measured, rows)

    # Faces take their distance from where they meet the floor, and tops have only the depth map.
    is_floor, floor = surfaces.main_floor, level_plane(rows, np.log(EYE_HEIGHT))
    weight = confidence * np.where(surfaces.is_level & (latitudes(rows)[:, None] < 0), DEPTH, ROUGH)
    pixels = depth_term(small, surfaces, weight, stands) + Term(ROOM * is_floor, floor)
    links = link_term(small, surfaces, stands)
    reach = solve(
        _levelled(np.where(is_floor, floor, log_reach(small)), pixels, surfaces), pixels, links, ITERATIONS
    )
    surfaces = surfaces.with_heights(EYE_HEIGHT * (1 - np.exp(reach - floor)))
    room = find_room(reach, log_reach(small), surfaces, lab, lines)

    small = _calibrated(small, room, surfaces)
    weight = confidence * DEPTH / (1 + ((log_reach(small) - reach) / OVERRULED) ** 2) ** 2
    pixels, links = depth_term(small, surfaces, weight, stands), link_term(small, surfaces, stands)
    reach = _in_room(_levelled(reach, pixels, surfaces), room, pixels, links, lines)
    reach = np.maximum(reach, np.minimum(level_plane(rows), 0) + np.log(np.float32(CLEARANCE)))

    source = disparities(log_reach(foot))
    is_rough = np.maximum(surfaces.near_edge, surfaces.kinds == Kind.FREE)
    has_detail = is_rough * dilate(~room.is_on) * ~dilate(room.is_window)
    disparity = _enlarged(
        disparities(reach), _resized(source, _grid_rows(foot, 2 * ROWS)), has_detail, objects
    )
    disparity = _straightened(disparity, lines, room.is_on + ROOM * dilate(room.is_window, 2))
    is_sky = (foot <= 0) & (_resized(room.is_on, len(foot)) < 0.5)
    return _distances(_enlarged(disparity, source, has_detail, objects), is_sky, evidence.is_estimated)


def straightened_distances(foot: Floats, evidence: Evidence) -> Floats:
    """As `room_distances`, for any other place: only long lines count, and those only if it is built."""
    objects = with_legs(evidence.objects, evidence.color)
    foot = stood(cut_out(foot, objects), objects)
    disparity = source = foot_disparities(foot)
    if evidence.lines.axes.is_built:
        small = _resized(source, _grid_rows(foot, 2 * ROWS))
        small = _straightened(small, evidence.lines.longer_than(LONG_LINE), foot <= 0)
        disparity = _enlarged(small, source, np.ones((1, 2), np.float32), objects)
    return _distances(disparity, foot <= 0, evidence.is_estimated)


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


def _standing_term(foot: Floats, objects: np.ndarray, surfaces: Surfaces) -> Term:
    """Legs and bases are plumb over where they meet the floor. Thin legs show only at full size."""
    rows, is_floor = len(surfaces.kinds), heightened(surfaces.kinds == Kind.FLOOR)
    sureness, standing = footings(foot, objects, nearest(is_floor, len(foot)))
    share = _resized(sureness, rows)
    target = log_reach(_resized(sureness * standing, rows) / share.clip(1e-9))
    return Term(ROOM * share * (surfaces.objects > 0) * ~surfaces.is_level, target)


def _levelled(reach: Floats, pixels: Term, surfaces: Surfaces) -> Floats:
    """A start for a solve: each level surface at the one height that suits it best. A solve is slow to move
    a whole top, and at the poles the depth map says next to nothing."""
    parts, level = components(surfaces.is_level & surfaces.is_smooth), level_plane(len(reach))
    return np.where(parts, level + mean_of_each(parts, pixels.target - level, pixels.weight), reach)


def _calibrated(foot: Floats, room: Room, surfaces: Surfaces) -> Floats:
    """Without the broad error that shows on the room's own planes, and that the things before them share."""
    is_known = room.is_on & ~dilate(room.is_window | ~surfaces.is_smooth) & (foot > 0)
    error = np.log(foot.clip(FARTHEST) / np.arctan(EYE_HEIGHT / np.exp(room.log_reach)), dtype=np.float32)
    error = push_pull(error, is_known, PANORAMA, relax=8)
    return np.asarray(foot * np.exp(-blur(error, len(foot) // 40)))


def _in_room(reach: Floats, room: Room, depth: Term, links: Term, lines: Lines) -> Floats:
    """With the room's planes held, and the rest following them and the lines."""
    # What was seen through a window must not drag its frame along.
    weight = np.where(room.is_window | far_ends(room.is_window), EDGE * links.weight, links.weight)
    links = Term(
        weight, np.where(room.is_on & far_ends(room.is_on), differences(room.log_reach), links.target)
    )
    pixels = Term(depth.weight * ~room.is_on, depth.target) + Term(ROOM * room.is_on, room.log_reach)
    reach = solve(np.where(room.is_on, room.log_reach, reach), pixels, links, ITERATIONS)
    straight = straightness(disparities(reach), Strips.of(lines, len(reach)))
    return solve(
        reach, pixels + Term(LINE * straight.weight, reach - straight.target), links, ITERATIONS // 2
    )


def _straightened(disparity: Floats, lines: Lines, holds: np.ndarray) -> Floats:
    """The line term once more, on a finer grid, where a line's two sides can part.

    `holds` is how firmly each pixel keeps its place, as a multiple of a line's weight.
    """
    strips = Strips.of(lines, len(disparity))
    disparity = sharpened(disparity, strips)
    nothing = np.zeros_like(disparity)
    held = Term(0.01 + LINE * _resized(holds, len(disparity)), nothing)
    links = Term(1 / (1 + (differences(np.log(disparity)) / 0.03) ** 4) + EDGE, nothing)
    for _ in range(2):
        straight = straightness(disparity, strips)
        disparity = disparity * np.exp(
            solve(nothing, held + Term(LINE * straight.weight, straight.target), links, 6)
        )
    return disparity


def _resized(values: np.ndarray, rows: int) -> Floats:
    plane = values.astype(np.float32, copy=False)
    kernel = BOX if rows < len(plane) else BILINEAR
    return plane if len(plane) == rows else resize(plane, (rows, 2 * rows), PANORAMA, kernel)


def _enlarged(disparity: Floats, source: Floats, has_detail: Floats, objects: np.ndarray) -> Floats:
    """At the size of `source`, with its finer detail where that is wanted. Disparity is linear on a plane."""
    rows, pixel = len(source), 180 / len(disparity)
    if rows == len(disparity):
        return disparity
    detail = source / _resized(_resized(source, len(disparity)), rows)
    disparity = _resized(disparity, rows) * detail ** _resized(has_detail, rows)
    if not objects.any():
        return disparity
    return foot_disparities(cut_out(foot_angles(np.reciprocal(disparity)), nearest(objects, rows), pixel))
