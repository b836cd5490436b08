"""Which part of a world's panorama a viewport is looking at."""

import math
from typing import Any

from bpy.types import Object
from mathutils import Vector

from ..blender.context import scene_of, view_layer
from ..world.placement import eye, panorama_direction

# The disc leaves some of the view around it, so that the artist sees how the result joins.
SHARE_OF_VIEW = 0.7
NARROWEST, WIDEST, ORTHOGRAPHIC = 5.0, 120.0, 60.0


def looked_at(world: Object, view: Any) -> tuple[tuple[float, float, float], float]:
    """The unit direction, in the panorama's axes, of the middle of a RegionView3D, and degrees across."""
    pose = view.view_matrix.inverted()
    origin, forward = pose.translation, -pose.col[2].xyz.normalized()
    zoom = max(view.window_matrix[0][0], view.window_matrix[1][1])
    half = math.atan(SHARE_OF_VIEW / zoom) if view.is_perspective else math.radians(ORTHOGRAPHIC / 2)
    # From anywhere but the eye, the same spot lies in another direction and looks another size.
    if hit := _first_hit(world, origin, forward):
        forward = hit - eye(world)
        half = math.atan2(math.tan(half) * (hit - origin).length, forward.length)
    x, y, z = panorama_direction(world, forward)[:]
    return (x, y, max(-1.0, min(z, 1.0))), min(max(math.degrees(2 * half), NARROWEST), WIDEST)


def _first_hit(world: Object, origin: Vector, forward: Vector) -> Vector | None:
    to_local: Any = world.matrix_world.inverted_safe()
    depsgraph = view_layer(scene_of(world)).depsgraph
    is_hit, place, *_ = world.ray_cast(to_local @ origin, to_local.to_3x3() @ forward, depsgraph=depsgraph)
    return world.matrix_world @ place if is_hit else None
