"""The empty room, and how far things stand out from it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...errors import UserError
from ...imaging.arrays import PANORAMA, Doubles, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import erode, padded
from ...imaging.resample import nearest
from ..corrections.description import RoomPlan
from ..corrections.fitting import floor_disparity
from ..corrections.room_plan import room_plan
from ..mesh.rasterise import rasterise
from ..rgbd import Rgbd
from ..shape.distances import Shape, sky_mask
from ..shape.solve import literal_distances
from ..sphere import latitudes, pixel_directions

# Metres. Outdoors, what is farther than this is scenery.
FARTHEST = 20.0
# A log of distance: the solve has put what is this close to the room on it.
ON_ROOM = 0.03
# What is nearer than the room by this much shows in the depth.
STANDS_OUT = 0.07


@dataclass(frozen=True, eq=False)
class Backdrop:
    """On one grid. `relief` is the log of how much nearer than the empty room each pixel is."""

    relief: Floats
    # The log of the depth map's own distance.
    depth: Floats
    is_floor: Mask
    is_wall: Mask
    # Metres above the floor at which each ray meets the empty room.
    height: Floats

    @classmethod
    def of(cls, rgbd: Rgbd, shape: Shape, rows: int) -> "Backdrop":
        rise = pixel_directions(rows, 2 * rows) @ shape.tilt[2]
        floor = nearest(floor_disparity(shape), rows)
        try:
            plan = room_plan(shape)
        except UserError:
            walls = ceiling = np.full_like(floor, 1 / FARTHEST)
        else:
            walls = rasterise((_wall_triangles(plan) - (0, 0, shape.eye_height)) @ shape.tilt, rows)[0]
            ceiling = rise / np.float32(plan.ceiling - shape.eye_height)
        room = np.maximum.reduce([floor, walls, ceiling]).clip(1 / FARTHEST)
        solved, given = (nearest(each, rows) for each in (shape.distance, literal_distances(rgbd)))
        relief = -np.log(solved * room)
        # The solve flattens slight relief, so the depth map's own counts too, less its slow errors.
        slight = -np.log(given.clip(max=FARTHEST) * room)
        # A view through a window is no error.
        slight = slight.clip(np.median(slight) - 0.15)
        slight -= _slow_part(slight, erode(abs(relief) < ON_ROOM, 2) | sky_mask(solved))
        return cls(np.maximum(relief, slight), np.log(given), floor == room, walls == room, shape.eye_height + rise / room)

    @cached_property
    def stands_out(self) -> Mask:
        return self.relief > STANDS_OUT

    @cached_property
    def areas(self) -> Floats:
        """Steradians."""
        rows = len(self.relief)
        return np.repeat(np.cos(latitudes(rows))[:, None] * np.float32(np.pi / rows) ** 2, 2 * rows, axis=1)

    def area(self, mask: Mask) -> float:
        return float(self.areas[mask].sum())


def _wall_triangles(plan: RoomPlan) -> Doubles:
    """(count, corner, xyz). They reach well past the floor and the ceiling."""
    low, high = (np.insert(plan.corners, 2, level * plan.ceiling, axis=1) for level in (-1, 2))
    next_low, next_high = np.roll([low, high], -1, axis=1)
    return np.vstack([np.stack([low, next_low, high], axis=1), np.stack([next_low, next_high, high], axis=1)])


def _slow_part(values: Floats, known: Mask) -> Floats:
    """The median over about 15° of the known values."""
    coarse = nearest(push_pull(values, known, PANORAMA), 64)
    median = cv2.medianBlur(padded(coarse, PANORAMA, 2), 5)[2:-2, 2:-2]
    return np.asarray(cv2.resize(median, values.shape[::-1]))
