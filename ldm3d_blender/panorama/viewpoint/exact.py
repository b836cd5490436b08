"""From known distances to a panorama and its stored shape."""

import numpy as np

from ...imaging.arrays import Bytes, Floats
from ..rgbd import LEAST_VALUE, DepthMeaning, Facts, Origin, Rgbd
from ..shape.distances import DEFAULT_FAR, SKY_DISTANCE, Shape, sky_mask
from ..shape.measured.floor import find_plane
from ..shape.measured.levelling import MAX_FAR
from ..shape.stored import NEAREST, StoredShape
from ..sphere import EYE_HEIGHT, latitudes

# Metres. From any higher the eye is flying, and a visitor is put there and not on the ground.
TALLEST = 2.5


def exact_panorama(color: Bytes, shape: Shape, origin: Origin, facts: Facts) -> tuple[Rgbd, StoredShape]:
    """With linear depth in metres up to the shape's `far`, and 0 for the sky."""
    depth = np.where(shape.is_sky, 0, (shape.distance / shape.far).clip(LEAST_VALUE, 1))
    meaning = DepthMeaning("linear", "dark", shape.far, "sky")
    rgbd = Rgbd(color, depth.astype(np.float32), meaning, origin, facts=facts)
    return rgbd, StoredShape.of(shape, rgbd.depth)


def rendered_distance(z: Floats) -> Floats:
    """From a Z pass in metres."""
    is_hit = (z > 0) & ~sky_mask(z)
    return np.where(is_hit, z.clip(NEAREST), SKY_DISTANCE).astype(np.float32)


def rendered_shape(distance: Floats, lift: float = 0) -> Shape:
    """`lift` is the eye's height, where that is known."""
    eye_height = lift or _eye_height(distance)
    heights = eye_height + distance * np.sin(latitudes(len(distance)))[:, None]
    # The ground may run on to the horizon.
    standing = distance[~sky_mask(distance) & (abs(heights) > 0.1 * eye_height)]
    far = np.clip(1.1 * np.percentile(standing, 99.9), DEFAULT_FAR, MAX_FAR) if standing.size else DEFAULT_FAR
    return Shape(distance, eye_height, far=float(far), is_captured=True)


def _eye_height(distance: Floats) -> float:
    floor = find_plane(np.where(sky_mask(distance), np.float32(np.inf), distance))
    drop = floor.drop / float(floor.up[2]) if floor else float(np.median(distance[-1]))
    return drop if drop <= TALLEST else EYE_HEIGHT


def metres_of(rgbd: Rgbd) -> Floats:
    """The distances in a depth map that `exact_panorama` made, or in an edit of it."""
    return np.where(rgbd.depth > 0, rgbd.depth * np.float32(rgbd.meaning.metres), np.float32(SKY_DISTANCE))
