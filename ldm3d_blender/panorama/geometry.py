"""A panorama as a place: distances in metres, and the mesh made from them. Axes are in `sphere`."""

from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .rgbd import Bytes
from .sphere import EYE_HEIGHT, Floats

Indices = NDArray[np.int32]

# Stereo vision cannot tell distances apart beyond this, and it is inside a new camera's clipping range.
DEFAULT_FAR = 90.0
# Where a mesh keeps its sky. The world's Far Distance control pulls it in.
SKY_DISTANCE = 10_000.0


def _no_tilt() -> Floats:
    return np.eye(3, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class DistanceMap:
    """Metres from the eye through each pixel, (height, width); the sky is at SKY_DISTANCE.

    `tilt` levels the floor: a pixel's direction in the world is `tilt @ direction`.
    `far` is a good first Far Distance: beyond every true surface.
    """

    distance: Floats
    eye_height: float = EYE_HEIGHT
    tilt: Floats = field(default_factory=_no_tilt)
    far: float = DEFAULT_FAR


@dataclass(frozen=True, eq=False)
class WorldMesh:
    """Inward faces around the eye. A vertex lies at `eye + direction * distance`, pulled in to `far`.

    directions  (vertices, 3) unit vectors, with `tilt` already applied
    distances   (vertices,) metres
    face_sizes  (faces,) 3 or 4
    corners     (sum of face_sizes,) vertex indices, anticlockwise as seen from the eye
    uv          (sum of face_sizes, 2) in Blender's convention; per corner, so the seam shares vertices
    is_fill     (faces,) true where a face shows `fill`, not the panorama's own colour
    fill        sRGB picture of what lies behind the outlines; only a layered mesh has one
    """

    directions: Floats
    distances: Floats
    face_sizes: Indices
    corners: Indices
    uv: Floats
    is_fill: NDArray[np.bool_]
    fill: Bytes | None = None
    eye_height: float = EYE_HEIGHT
    tilt: Floats = field(default_factory=_no_tilt)
    far: float = DEFAULT_FAR

    @property
    def triangle_count(self) -> int:
        return int((self.face_sizes - 2).sum())

    def save(self, path: Path) -> None:
        """Write an .npz, to hand the mesh from a job to Blender."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        np.savez(path, **{name: value for name, value in values.items() if value is not None})

    @classmethod
    def load(cls, path: Path) -> "WorldMesh":
        with np.load(path) as saved:
            return cls(**{name: value if value.ndim else value.item() for name, value in saved.items()})
