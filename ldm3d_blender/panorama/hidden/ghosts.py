"""Keeping a near thing's antialiased rim off its background, where it would stay behind as a ghost."""

from dataclasses import replace

import numpy as np

from ...imaging.arrays import Floats
from ..mesh.layered.depth_edges import WEAK_STEP, DepthEdges
from ..mesh.world_mesh import WorldMesh
from ..sphere import pixel_indices


def without_ghosts(mesh: WorldMesh, disparity: Floats, edges: DepthEdges, color_width: int) -> WorldMesh:
    """Each corner on the far side of a cut takes its colour from one texel further away from the cut.

    A renderer's rim is no wider than that. Growing the near thing over it would leave a halo instead.
    """
    away = np.zeros((*disparity.shape, 2), np.float32)
    np.add.at(away, (edges.rows, edges.columns), np.column_stack([-edges.right, edges.down]))
    at = pixel_indices(mesh.directions @ mesh.tilt, disparity.shape)
    is_far_side = abs(np.minimum(mesh.distances, mesh.far) * disparity[at] - 1) < WEAK_STEP
    shifts = away[at] * is_far_side[:, None] * np.array([1 / color_width, 2 / color_width], np.float32)
    return replace(
        mesh, uv=mesh.uv + shifts[mesh.corners] * ~np.repeat(mesh.is_fill, mesh.face_sizes)[:, None]
    )
