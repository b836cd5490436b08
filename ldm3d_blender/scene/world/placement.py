"""Where a world stands in its scene: its eye, and which way its panorama faces."""

import math

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from . import mesh_object, modifier


def floor_frame(world: Object) -> Matrix:
    """From the panorama's metres, with the floor at 0 and +Y ahead, to world space."""
    frame: Matrix = _matrix(world) @ local_frame(world)
    return frame


def local_frame(world: Object) -> Matrix:
    """From the panorama's metres to the object's space, after the modifier."""
    turn = Matrix.Rotation(modifier.get_control(world, modifier.ROTATION), 4, "Z")
    scale = Matrix.Scale(modifier.get_control(world, modifier.SCALE), 4)
    frame: Matrix = turn @ scale @ mesh_object.applied_frame(world)
    return frame


def heading(frame: Matrix) -> float:
    """Radians to the left of +Y, of the panorama's centre in a floor or local frame."""
    ahead = frame.to_3x3() @ Vector((0, 1, 0))
    return math.atan2(-ahead.x, ahead.y)


def eye(world: Object) -> Vector:
    """In world space."""
    point: Vector = floor_frame(world) @ Vector((0, 0, mesh_object.eye_height(mesh_object.mesh_of(world))))
    return point


def panorama_direction(world: Object, direction: Vector) -> Vector:
    """The unit direction in the panorama's own axes that lies along the world-space `direction`."""
    to_world = floor_frame(world).to_3x3() @ mesh_object.tilt(mesh_object.mesh_of(world))
    local: Vector = to_world.inverted_safe() @ Vector(direction[:])
    return local.normalized()


def looking_ahead(world: Object) -> Matrix:
    """The world matrix of a camera at the eye that faces the panorama's centre."""
    frame = floor_frame(world).to_3x3()
    back, up = ((frame @ Vector(axis)).normalized()[:] for axis in ((0, -1, 0), (0, 0, 1)))
    pose = Matrix([np.cross(up, back).tolist(), up, back]).transposed().to_4x4()
    pose.translation = eye(world)
    return pose


def reach(world: Object) -> float:
    """From the eye to the farthest vertex, in world space."""
    mesh = mesh_object.mesh_of(world)
    far = modifier.get_control(world, modifier.FAR_DISTANCE)
    farthest = min(far, mesh_object.facts(mesh).get("farthest", far))
    return float(farthest * size(world))


def size(world: Object, instance: Matrix | None = None) -> float:
    """World-space units to one of the panorama's metres, along the axis that is stretched most.

    `instance` stands in for the object's own matrix.
    """
    frame = floor_frame(world) if instance is None else instance @ local_frame(world)
    return round(float(np.abs(frame.to_scale()[:]).max()), 5)


def _matrix(obj: Object) -> Matrix:
    # matrix_world lags behind a script's changes until the scene is evaluated, which a panel or a handler
    # may not ask for.
    if obj.constraints or (obj.parent and obj.parent_type != "OBJECT"):
        return obj.matrix_world
    matrix: Matrix = obj.matrix_basis
    return _matrix(obj.parent) @ obj.matrix_parent_inverse @ matrix if obj.parent else matrix
