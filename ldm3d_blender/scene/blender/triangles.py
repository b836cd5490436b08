"""A mesh's faces as triangles."""

from typing import Any

import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray


def triangle_corners(mesh: Mesh) -> NDArray[np.int32]:
    """(triangles, 3) vertex indices."""
    corners: Any = np.empty(3 * len(mesh.loop_triangles), np.int32)
    mesh.loop_triangles.foreach_get("vertices", corners)
    return np.reshape(corners, (-1, 3))
