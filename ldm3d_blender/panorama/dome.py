"""Depth for a panorama that has none: a level floor that blends into a dome."""

import numpy as np

from .rgbd import Bytes, DepthMeaning, Origin, Rgbd
from .sphere import EYE_HEIGHT, latitudes

# Metres. Far enough for the sky to sit nearly still as the head moves, and near enough that things
# standing on the ground are not drawn out across much of the floor.
DOME_RADIUS = 15.0
# The higher, the tighter the bend from floor to dome. At 6 the floor is level to 1 cm out to 8 m.
BEND = 6
DEPTH_HEIGHT = 512


def dome(color: Bytes, title: str) -> Rgbd:
    floor = np.sin(-latitudes(DEPTH_HEIGHT)).clip(0)
    nearness = (floor**BEND + (EYE_HEIGHT / DOME_RADIUS) ** BEND) ** (1 / BEND)
    depth = np.repeat(nearness.clip(0, 1).astype(np.float32)[:, None], 2 * DEPTH_HEIGHT, axis=1)
    return Rgbd(color, depth, DepthMeaning("disparity", "bright", EYE_HEIGHT), Origin("dome", title))
