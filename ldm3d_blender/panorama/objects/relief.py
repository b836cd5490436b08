"""How far things stand out from the empty room."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...imaging.arrays import PANORAMA, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import erode, padded
from ...imaging.resample import nearest
from ..rgbd import Rgbd
from ..shape.distances import Shape, sky_mask
from ..shape.solve import literal_distances
from ..shape.structure.regions import cielab
from ..sphere import latitudes, pixel_directions
from .room import CEILING, FLOOR, Room

# Metres. Outdoors, what is farther than this is scenery.
FARTHEST = 20.0
# Logs of distance: the solve has put what is within the first on the room, and the second shows as a thing.
ON_ROOM, STANDS_OUT = 0.03, 0.07


@dataclass(frozen=True, eq=False)
class Relief:
    """Panoramas of one size.

    ahead   the log of how much nearer than the empty room each pixel is
    depth   the log of the distance that the depth map itself gives
    color   in CIELAB
    height  metres above the floor at which each ray meets the empty room; `own_height`, what it shows
    """

    ahead: Floats
    depth: Floats
    color: Floats
    height: Floats
    own_height: Floats
    is_floor: Mask
    is_wall: Mask

    @classmethod
    def of(cls, rgbd: Rgbd, shape: Shape, rows: int) -> "Relief":
        rays = pixel_directions(rows, 2 * rows)
        plane, room = Room.enclosing(shape).hit(rays)
        is_floor, room = (plane == FLOOR) & (room > 1 / FARTHEST), room.clip(1 / FARTHEST)
        solved, given = (nearest(each, rows) for each in (shape.distance, literal_distances(rgbd)))
        ahead = -np.log(solved * room)
        # The solve flattens slight relief, so the depth map's own counts too, less its slow errors.
        slight = -np.log(given.clip(max=FARTHEST) * room)
        # A view through a window is no such error.
        slight = slight.clip(np.median(slight) - 2 * STANDS_OUT)
        slight -= _slow_part(slight, erode(abs(ahead) < ON_ROOM, 2) | sky_mask(solved))
        ahead = np.maximum(ahead, slight)
        height, own = (
            shape.eye_height + rays @ shape.tilt[2] / each for each in (room, room * np.exp(ahead))
        )
        return cls(
            ahead,
            np.log(given),
            cielab(rgbd.color, rows),
            height,
            own,
            is_floor,
            ~is_floor & (plane != CEILING),
        )

    @cached_property
    def stands_out(self) -> Mask:
        return self.ahead > STANDS_OUT

    @cached_property
    def areas(self) -> Floats:
        """Steradians."""
        rows = len(self.ahead)
        return np.repeat(np.cos(latitudes(rows))[:, None] * np.float32(np.pi / rows) ** 2, 2 * rows, axis=1)

    def area(self, mask: Mask) -> float:
        return float(self.areas[mask].sum())


def _slow_part(values: Floats, known: Mask) -> Floats:
    """The median over about 15° of the known values."""
    coarse = nearest(push_pull(values, known, PANORAMA), 64)
    median = cv2.medianBlur(padded(coarse, PANORAMA, 2), 5)[2:-2, 2:-2]
    return np.asarray(cv2.resize(median, values.shape[::-1]))
