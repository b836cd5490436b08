"""The empty room: the planes that lie behind things."""

from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...imaging.arrays import Floats, Ints
from ..corrections.room_plan import ON_WALL, room_plan
from ..mesh.rasterise import rasterise
from ..shape.distances import Shape
from ..sphere import pixel_directions, pixel_indices

FLOOR, CEILING, FIRST_WALL = 0, 1, 2
_ROWS = 512


@dataclass(frozen=True, eq=False)
class Room:
    """In the panorama's axes. A plane is the vector whose product with a ray is its disparity.

    planes   (count, 3): the floor, the ceiling and the walls; zeros for one that is lacking
    wall_at  a panorama of the plane that is the wall in each direction
    """

    planes: Floats
    wall_at: Ints

    @classmethod
    def of(cls, shape: Shape, may_be_roofless: bool = False) -> "Room":
        """Outdoors it has only a floor."""
        up = shape.tilt[2]
        try:
            plan = room_plan(shape, may_be_roofless)
        except UserError:
            return cls.around(np.zeros(3, np.float32), -up / shape.eye_height)
        starts = np.insert(plan.corners, 2, 0, axis=1)
        ends = np.roll(starts, -1, axis=0)
        tall = np.array([0, 0, 100 * plan.ceiling])
        quads = np.stack([starts - tall, ends - tall, starts + tall, ends + tall], axis=1) @ shape.tilt
        walls = np.linalg.pinv(quads[:, :3], 1e-7).sum(axis=2)
        seen = rasterise(np.vstack([quads[:, :3], quads[:, 1:]]), _ROWS)[1]
        planes = np.vstack([-up / shape.eye_height, up / (plan.ceiling - shape.eye_height), walls])
        return cls(planes.astype(np.float32), FIRST_WALL + seen % len(walls))

    @classmethod
    def enclosing(cls, shape: Shape) -> "Room":
        """As `of`, but also a roofless one, if most of what is seen of its walls lies on them."""
        if (roofed := cls.of(shape)).has_walls or not (room := cls.of(shape, may_be_roofless=True)).has_walls:
            return roofed
        planes, disparity = room.hit(pixel_directions(*shape.distance.shape))
        is_on = abs(shape.distance * disparity - 1)[planes >= FIRST_WALL] < ON_WALL
        # A tree may rise above the walls.
        room.planes[CEILING] = 0
        return room if 2 * is_on.sum() > is_on.size else roofed

    @classmethod
    def around(cls, wall: Floats, floor: Floats) -> "Room":
        """With one wall and no ceiling."""
        return cls(np.array([floor, (0, 0, 0), wall], np.float32), np.full((1, 2), FIRST_WALL))

    @property
    def has_walls(self) -> bool:
        return bool(self.planes[FIRST_WALL:].any())

    def hit(self, rays: Floats) -> tuple[Ints, Floats]:
        """The plane that each of the unit vectors (..., 3) meets first, and its disparity there."""
        wall = self.wall_at[pixel_indices(rays, self.wall_at.shape)]
        floor, ceiling = rays @ self.planes[FLOOR], rays @ self.planes[CEILING]
        upright = np.einsum("...i,...i", rays, self.planes[wall])
        nearest = np.maximum(upright, np.maximum(floor, ceiling))
        return np.where(upright == nearest, wall, np.where(floor == nearest, FLOOR, CEILING)), nearest
