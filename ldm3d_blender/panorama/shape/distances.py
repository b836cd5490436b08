"""The shape of a place: the distance in metres along every ray. Axes are in `sphere`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...imaging.arrays import Floats, Mask
from ..sphere import EYE_HEIGHT

# Stereo vision cannot tell distances apart beyond this, and it is inside a new camera's clipping range.
DEFAULT_FAR = 90.0
# Where a mesh keeps its sky. The world's Far Distance control pulls it in.
SKY_DISTANCE = 10_000.0


def sky_mask(distance: ArrayLike) -> Mask:
    """Which of these metres are the sky's. Resampling and a mesh's flat faces bring it a little nearer."""
    return np.asarray(np.greater(distance, SKY_DISTANCE / 2))


def no_tilt() -> Floats:
    return np.eye(3, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Shape:
    """Metres from the eye through each pixel, (height, width); the sky is at SKY_DISTANCE.

    `tilt` levels the floor: a pixel's direction in the world is `tilt @ direction`.
    `far` is a good first Far Distance: beyond every true surface.
    `is_captured` says that it was rendered from geometry, so its depth edges hold whatever the colour shows.
    """

    distance: Floats
    eye_height: float = EYE_HEIGHT
    tilt: Floats = field(default_factory=no_tilt)
    far: float = DEFAULT_FAR
    is_captured: bool = False

    @property
    def is_sky(self) -> Mask:
        return sky_mask(self.distance)
