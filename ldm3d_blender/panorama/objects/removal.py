"""Taking a thing and its shadow out of a panorama. The room's planes go on behind it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...errors import UserError
from ...imaging.arrays import PANORAMA, Bytes, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import dilate, erode
from ...imaging.resample import bilinear, nearest
from ...progress import Reporter
from ...settings import MachineSettings
from ...settings.options import Settings
from ..corrections.fitting import dominant_surface, unit
from ..inheritance import Reshaped
from ..rgbd import LEAST_VALUE, Rgbd
from ..shape.distances import SKY_DISTANCE, Shape, sky_mask
from ..shape.outlines import with_legs
from ..shape.structure.reach import foot_angles
from ..shape.structure.regions import components
from ..source import Source
from ..sphere import direction, latitudes, longitudes, pixel_directions
from . import plane_fill
from .plane_fill import PlaneView
from .relief import ON_ROOM
from .room import FIRST_WALL, FLOOR, Room

STAGE = "Filling in behind it"
# Degrees around an outline: the thing's colour bleeds over the first, its depth and what the outline missed
# may reach over the second, and that ring also shows what lies behind.
BLEED, RING = 0.7, 4.0
# A log of distance: what is this close to a plane lends it colour.
NEAR_PLANE = 0.08
# With less than this share of its ring on the room, a thing is in front of something else.
RING_ON_ROOM = 0.25
# A shadow reaches this share of its thing's height, on the floor and on a wall; within these metres.
SHADOW_ON_FLOOR, SHADOW_ON_WALL, SHADOW_REACH = 0.6, 0.4, (0.12, 0.6)
# The sine of the flattest angle at which a plane is looked at.
GRAZING = 0.04
MOST_OF_VIEW = 0.4
_SUBPIXELS = np.array([(1, 1, 1), (1, -1, -3), (-1, 1, 3), (-1, -1, -1)], np.float32) * (0.25, 0.25, 0.125)


def run(source: Source, settings: Settings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    assert source.mask is not None
    return removed(source.rgbd, source.solved.shape, source.mask > 0.5, reporter)


def removed(rgbd: Rgbd, shape: Shape, mask: Mask, reporter: Reporter) -> Reshaped:
    """`mask` is a panorama of any size. Nothing changes but under it, its rim and its shadow."""
    reporter.progress(STAGE)
    rows = len(shape.distance)
    thing = with_legs(on_rows(mask, rows).astype(np.uint16), rgbd.color) > 0
    if not 0 < thing.mean() < MOST_OF_VIEW:
        problem = "The region is too large to fill from the rest." if thing.any() else "The region is empty."
        raise UserError(problem, "Select one object, or a few.")
    others = np.zeros_like(thing) if rgbd.objects is None else nearest(rgbd.objects, rows) > 0
    others &= ~thing
    rays = pixel_directions(rows, 2 * rows)
    hole = _grown(thing, BLEED) & ~others
    room = _room_behind(shape, rays, hole, others)
    plane_at, disparity = room.hit(rays)
    behind = np.log(shape.distance * disparity.clip(1 / SKY_DISTANCE))
    hole |= _leftovers((behind < -ON_ROOM) & ~_grown(others, BLEED), hole)
    is_bare = (abs(behind) < NEAR_PLANE) & ~hole & ~_grown(others, BLEED)
    # The room is a rough fit, so it is bent to meet what is seen of it.
    bent = np.exp(push_pull(behind, erode(is_bare), PANORAMA, relax=4)) / disparity.clip(1 / SKY_DISTANCE)
    distance = np.where(hole, np.where(disparity > 1 / SKY_DISTANCE, bent, SKY_DISTANCE), shape.distance)
    distance = distance.clip(max=SKY_DISTANCE).astype(np.float32)

    heights = shape.distance[thing] * (rays[thing] @ shape.tilt[2])
    height = float(np.ptp(np.percentile(heights, [2, 98])))
    painter = _Painter(
        rgbd.color, rgbd.color.copy(), room, rays, shape.tilt[2], hole, is_bare, others, height
    )
    planes = np.unique(plane_at[hole])
    for done, plane in enumerate(planes.tolist()):
        reporter.progress(STAGE, done, len(planes))
        painter.fill(plane, plane_at == plane)
    objects = rgbd.objects
    if objects is not None:
        objects = objects * ~on_rows(hole, len(objects))
    depth = _depth_map(rgbd, shape.distance, distance, hole, is_bare)
    return Reshaped(painter.color, depth, rgbd.meaning, objects=objects, distance=distance)


def on_rows(mask: Mask, rows: int) -> Mask:
    """A mask on a grid of `rows` by twice that, with a smooth outline."""
    blend = cv2.INTER_AREA if rows < len(mask) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(mask * np.uint8(255), (2 * rows, rows), interpolation=blend) > 100)


def _grown(mask: Mask, degrees: float) -> Mask:
    return dilate(mask, max(1, round(degrees * len(mask) / 180)))


def _room_behind(shape: Shape, rays: Floats, hole: Mask, others: Mask) -> Room:
    """The fitted room, or else the plane that most of the ring lies on, above the floor."""
    room = Room.of(replace(shape, distance=np.where(hole, np.float32(SKY_DISTANCE), shape.distance)))
    ring = _grown(hole, RING) & ~hole
    around, distance = rays[ring], shape.distance[ring]
    planes, disparity = room.hit(around)
    is_on = abs(np.log(distance * disparity.clip(1 / SKY_DISTANCE))) < NEAR_PLANE
    if room.has_walls and is_on.mean() > RING_ON_ROOM:
        return room
    is_off = ~(is_on & (planes == FLOOR))
    # The sky is a plane too, facing the eye.
    wall = unit(rays[hole].mean(axis=0)) / np.float32(SKY_DISTANCE)
    if is_off.any() and sky_mask(distance[is_off]).mean() < 0.5:
        # An object that it stands on counts, but less than what is no object.
        votes = is_off * ~sky_mask(distance) * np.where(others[ring], 0.2, 1)
        found = dominant_surface(around, distance, votes, rays[hole][:: hole.sum() // 500 + 1])
        wall = wall if found is None else found.astype(np.float32)
    return Room.around(wall, room.planes[FLOOR])


def _leftovers(stands_out: Mask, hole: Mask) -> Mask:
    """Legs and blurred depth: the patches beside the hole that lead nowhere else."""
    patches = components(stands_out & ~hole)
    own = np.setdiff1d(patches[dilate(hole)], patches[~_grown(hole, RING)])
    return dilate(np.isin(patches, own[own > 0]))


@dataclass(frozen=True, eq=False)
class _Painter:
    """Paints over `hole` in `color`, plane by plane. The masks and `rays` are on the shape's grid.

    `is_bare` is where the room itself shows, `others` the objects that stay, and `height` the thing's.
    """

    original: Bytes
    color: Bytes
    room: Room
    rays: Floats
    up: Floats
    hole: Mask
    is_bare: Mask
    others: Mask
    height: float

    def fill(self, index: int, is_plane: Mask) -> None:
        plane, hole = self.room.planes[index], self.hole
        view = PlaneView.around(
            _on(plane, self.rays[hole & is_plane]), plane, self._along(index), len(self.color)
        )
        color, wanted = view.color(self.original), view.mask(dilate(hole & is_plane))
        # With too little of the plane in sight, anything around is better than nothing.
        choices = (self.is_bare & erode(is_plane), ~hole & is_plane, ~hole)
        known = max(map(view.mask, choices), key=lambda each: min(each.sum(), wanted.sum() / 4)) & ~wanted
        share = SHADOW_ON_FLOOR if index == FLOOR else SHADOW_ON_WALL
        reach = float(np.clip(share * self.height, *SHADOW_REACH))
        shade = plane_fill.shadow(color, known, wanted, reach / view.step)
        shade &= view.mask(dilate(is_plane, 3) & ~self.others & (self.is_bare | _grown(hole, RING / 2)))
        if (known := known & ~shade).any():
            color = plane_fill.filled(color, known, dilate(wanted | shade, 2, "none") & ~known)
        self._paste(index, view, plane_fill.levels(color), shade | wanted & ~view.mask(self.others))

    def _paste(self, index: int, view: PlaneView, color: Floats, shade: Mask) -> None:
        plane, hole, (height, width) = self.room.planes[index], self.hole, self.color.shape[:2]
        # The rim is blank, since whatever lies beyond the view reads it.
        shaded = np.pad(shade[1:-1, 1:-1], 1).astype(np.float32)
        is_shaded = (bilinear(shaded, *view.places(_on(plane, self.rays))) > 0) & (self.rays @ plane > 0)
        rows, columns = np.nonzero(cv2.resize(dilate(hole | is_shaded).view(np.uint8), (width, height)))
        own = direction(longitudes(width)[columns], latitudes(height)[rows])
        # Planes are painted in order, and share the pixels along the line where two meet.
        hits = np.array([self.room.hit(own + nudge * np.float32(np.pi / height))[0] for nudge in _SUBPIXELS])
        cover = (hits == index).sum(axis=0) / (hits <= index).sum(axis=0).clip(1)
        x, y = view.places(_on(plane, own))
        in_hole = hole[rows * len(hole) // height, columns * hole.shape[1] // width]
        share = (cover * np.maximum(in_hole, bilinear(shaded, x, y)))[:, None]
        self.color[rows, columns] = np.rint(
            share * bilinear(color, x, y) + (1 - share) * self.color[rows, columns]
        )

    def _along(self, index: int) -> Floats:
        """Level; on the floor and the ceiling, parallel to the wall that fills most of the view."""
        if abs(unit(self.room.planes[index]) @ self.up) > 0.7:
            index = max(int(np.bincount(self.room.wall_at.ravel()).argmax()), FIRST_WALL)
        along = np.cross(unit(self.room.planes[index]), self.up)
        return np.asarray(along if np.linalg.norm(along) > 0.5 else (1, 0, 0), np.float32)


def _on(plane: Floats, rays: Floats) -> Floats:
    """Where rays meet the plane. Those that graze it stop short, or its view would have no end."""
    return np.asarray(rays / (rays @ plane).clip(np.linalg.norm(plane) * GRAZING)[..., None], np.float32)


def _depth_map(rgbd: Rgbd, old: Floats, new: Floats, hole: Mask, is_bare: Mask) -> Floats:
    """With the hole at its `new` distance, so that solving again does not bring the thing back."""
    kind = rgbd.meaning.kind
    values = cv2.resize(rgbd.depth, hole.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    known = erode(is_bare) & ~sky_mask(old) & (values > 0)
    if not known.any():
        return rgbd.depth
    # The values are about linear in this.
    measure = foot_angles(new) if kind == "estimated" else new if kind == "linear" else 1 / new
    terms = np.stack([measure[known], np.ones_like(measure[known])], axis=1)
    slope, offset = np.linalg.lstsq(terms.astype(np.float64), values[known], rcond=None)[0].tolist()
    guess = slope * measure + offset
    guess = (guess + push_pull(values - guess, known, PANORAMA, relax=4)).clip(LEAST_VALUE, 1)
    if (is_sky := sky_mask(old)).any():
        guess[sky_mask(new)] = np.median(values[is_sky])
    size = rgbd.depth.shape[::-1]
    guess, changes = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT) for each in (guess, hole.view(np.uint8))
    )
    return np.where(changes, guess, rgbd.depth)
