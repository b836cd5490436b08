"""A light collision mesh for a world: its surface as a coarse fan of rays from the eye finds it."""

from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ...panorama.sphere import direction

_COLUMNS, _RINGS = 64, 31
TRIANGLES = 2 * _COLUMNS * _RINGS
# Godot makes a static body of a node that ends in -colonly; Unity's import scripts look for _collider.
SUFFIX = "_collider-colonly"


def build(surface: BVHTree, eye: Vector) -> tuple[NDArray[Any], NDArray[Any]]:
    """Points, and inward triangles. Where the artist has cut the surface away, so is the collider."""
    # Rings crowd toward the horizon, where a step in angle is a long way across the floor.
    steps = np.linspace(-1, 1, _RINGS + 2)[1:-1]
    latitudes = np.sign(steps) * np.abs(steps) ** 1.5 * np.pi / 2
    longitudes = (np.arange(_COLUMNS) + 0.37) / _COLUMNS * 2 * np.pi
    # Slightly off the poles and meridians, as a ray can slip between the faces that meet there.
    rays = [*direction(longitudes, latitudes[:, None]).reshape(-1, 3), (1e-4, 2e-4, -1), (1e-4, 2e-4, 1)]
    hits: list[Any] = [surface.ray_cast(eye, Vector(ray))[0] for ray in rays]
    faces = [face for face in _faces() if all(hits[corner] is not None for corner in face)]
    return np.array([eye if hit is None else hit for hit in hits]), np.array(faces)


def _faces() -> list[tuple[int, ...]]:
    nadir, top = _COLUMNS * _RINGS, _COLUMNS * (_RINGS - 1)
    faces: list[tuple[int, ...]] = []
    for left in range(_COLUMNS):
        right = (left + 1) % _COLUMNS
        faces += [(nadir, right, left), (nadir + 1, top + left, top + right)]
        for low, high in ((ring, ring + _COLUMNS) for ring in range(0, top, _COLUMNS)):
            faces += [(low + left, low + right, high + right), (low + left, high + right, high + left)]
    return faces
