"""The measures of distance that the fit works in.

A point's reach is its distance from the eye along the ground, and its foot angle is how far below the horizon
the floor is at that reach. The log of the reach is the same all the way up a wall.
"""

import numpy as np
from numpy.typing import ArrayLike

from ....imaging.arrays import Floats
from ...sphere import EYE_HEIGHT, latitudes

# Foot angles are held within these radians, which reach from 320 m to 8 cm.
FARTHEST, NEAREST = 0.005, 1.52
# Just short of a right angle, so that its tangent is finite.
STEEPEST = 1.56


def foot_angles(distance: Floats) -> Floats:
    """Radians, from metres along each ray; 0 for infinity."""
    return np.asarray(
        np.arctan2(np.float32(EYE_HEIGHT), distance * np.cos(latitudes(len(distance)))[:, None])
    )


def log_reach(foot: Floats) -> Floats:
    return np.asarray(np.log(np.float32(EYE_HEIGHT) / np.tan(foot.clip(FARTHEST, NEAREST))))


def foot_disparities(foot: Floats) -> Floats:
    """1 / metres along each ray, the inverse of `foot_angles`. The sky is at 10 km."""
    level = np.cos(latitudes(len(foot)))[:, None]
    return np.asarray((np.tan(foot) * level / EYE_HEIGHT).clip(1e-4), np.float32)


def disparities(log_reaches: Floats) -> Floats:
    """1 / metres along each ray."""
    return np.asarray(np.exp(-log_reaches) * np.cos(latitudes(len(log_reaches)))[:, None])


def level_plane(rows: int, log_offset: ArrayLike = 0) -> Floats:
    """The log reach of level planes e ** `log_offset` metres above and below the eye, (rows, 2 * rows)."""
    column = np.asarray(log_offset, np.float32) - np.log(abs(np.tan(latitudes(rows))))[:, None]
    return np.repeat(column, 2 * rows, axis=1)
