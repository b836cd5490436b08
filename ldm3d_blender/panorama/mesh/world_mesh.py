"""The mesh made from a shape, on its way from a job to Blender. Axes are in `sphere`."""

from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import Bytes, Floats
from ..shape.distances import DEFAULT_FAR, no_tilt
from ..sphere import EYE_HEIGHT

Indices = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class WorldMesh:
    """Inward faces around the eye. A vertex lies at `eye + direction * distance`, pulled in to `far`.

    directions  (vertices, 3) unit vectors, with `tilt` already applied
    distances   (vertices,) metres
    face_sizes  (faces,) 3 or 4
    corners     (sum of face_sizes,) vertex indices, anticlockwise as seen from the eye
    uv          (sum of face_sizes, 2) in Blender's convention; per corner, so the seam shares vertices
    is_fill     (faces,) true where a face shows `fill`, not the panorama's own colour
    fill        sRGB picture of what lies behind the depth edges; only a layered mesh has one
    true_fill   how many of the last faces show what a capture really saw there
    fill_png    takes the place of `fill` as the mesh leaves its job
    """

    directions: Floats
    distances: Floats
    face_sizes: Indices
    corners: Indices
    uv: Floats
    is_fill: NDArray[np.bool_]
    fill: Bytes | None = None
    eye_height: float = EYE_HEIGHT
    tilt: Floats = field(default_factory=no_tilt)
    far: float = DEFAULT_FAR
    true_fill: int = 0
    fill_png: bytes | None = None

    @property
    def triangle_count(self) -> int:
        return int((self.face_sizes - 2).sum())

    def save(self, path: Path) -> None:
        """Write an .npz, as the export's cache does."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        np.savez(path, **{name: value for name, value in values.items() if value is not None})

    @classmethod
    def load(cls, path: Path) -> "WorldMesh":
        with np.load(path) as saved:
            return cls(**{name: value if value.ndim else value.item() for name, value in saved.items()})


@dataclass(frozen=True)
class BuiltFrom:
    """The stored shape of a mesh and a picture of its distances, as PNGs, and its corrections' checksum."""

    shape: bytes | None = None
    depth_view: bytes | None = None
    corrections: str = ""
