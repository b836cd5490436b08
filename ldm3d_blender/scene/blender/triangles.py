"""A mesh's faces as triangles."""

from typing import Any

import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

from . import attributes


def triangle_corners(mesh: Mesh, kind: str = "vertices") -> NDArray[np.int32]:
    """(triangles, 3) indices of vertices, or of "loops"."""
    corners: Any = np.empty(3 * len(mesh.loop_triangles), np.int32)
    mesh.loop_triangles.foreach_get(kind, corners)
    return np.reshape(corners, (-1, 3))


def triangle_slots(mesh: Mesh) -> NDArray[np.int32]:
    """Each one's material slot. Asking the triangles themselves is many times slower."""
    faces: Any = np.empty(len(mesh.loop_triangles), np.int32)
    mesh.loop_triangle_polygons.foreach_get("value", faces)
    slots = attributes.read(mesh, "material_index", "value", 1, np.int32)
    return np.asarray(np.take(slots, faces) if len(slots) else 0 * faces)
