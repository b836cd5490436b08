"""Depth for a panorama that has none: a level floor that blends into a dome."""

import numpy as np

from ...imaging.arrays import Bytes, Floats
from ..rgbd import DepthMeaning, Facts, Origin, Rgbd
from ..sphere import EYE_HEIGHT, latitudes

# Metres. Far enough for the sky to sit nearly still as the head moves, and near enough that things
# standing on the ground are not drawn out across much of the floor.
DOME_RADIUS = 15.0
# The higher, the tighter the bend from floor to dome. At 6 the floor is level to 1 cm out to 8 m.
BEND = 6
DEPTH_HEIGHT = 512


def dome(color: Bytes, title: str) -> Rgbd:
    disparity = EYE_HEIGHT / dome_distances(np.sin(latitudes(DEPTH_HEIGHT)), EYE_HEIGHT, DOME_RADIUS, BEND)
    depth = np.repeat(disparity.clip(0, 1).astype(np.float32)[:, None], 2 * DEPTH_HEIGHT, axis=1)
    meaning = DepthMeaning("disparity", "bright", EYE_HEIGHT)
    return Rgbd(color, depth, meaning, Origin("dome", title), facts=Facts(has_depth=False))


def dome_distances(rise: Floats, eye_height: float, radius: float, bend: float = np.inf) -> Floats:
    """Metres along rays that `rise` by these sines. With no `bend`, floor and dome meet in a corner."""
    disparities = (-rise).clip(0) / eye_height, np.full_like(rise, 1 / radius)
    return np.asarray(1 / np.linalg.norm(disparities, bend, axis=0))
