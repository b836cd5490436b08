"""Keeping a world's children with it. Its Scale and Rotation act in a modifier, which parenting cannot see.

The world notes the frame that its children stand in, so `carry` may run at any time, or late.
"""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..blender.context import is_linked, scene_of, view_layer
from ..viewport import stepping
from . import mesh_object, modifier
from .state import state

_NOTED = "children_frame"


def attach(obj: Object, world: Object) -> None:
    """`obj` stays where it is, and from now on moves, turns and grows with the world."""
    carry(world)
    view_layer(scene_of(world)).update()
    above = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix.Identity(4)
    obj.parent, obj.matrix_parent_inverse = world, world.matrix_world.inverted_safe() @ above


def is_part(obj: Object) -> bool:
    """A guide or a shadow catcher, which is made to fit one world and no other."""
    return obj.get("ldm3d_guide") is not None or obj.is_shadow_catcher


def carry(world: Object, applied: Matrix | None = None) -> None:
    """Move the children as the world's mesh has moved since the last call. `applied` saves reading it."""
    if is_linked(world):
        return
    applied = mesh_object.applied_frame(world) if applied is None else applied
    now = {"controls": _controls(world), "frame": np.array(applied).tolist()}
    if noted := _noted(world):
        was_applied = Matrix(noted["frame"])
        before = _control_frame(*noted["controls"]) @ was_applied
        if list(noted["controls"]) == now["controls"]:
            # Applying a transform changes the object's space, and Blender has kept the children in place.
            before = applied @ was_applied.inverted_safe() @ before
        change = _control_frame(*now["controls"]) @ applied @ before.inverted_safe()
        if not np.allclose(np.array(change), np.eye(4), atol=1e-5):
            for child in world.children:
                child.matrix_parent_inverse = change @ child.matrix_parent_inverse
            stepping.follow(world, before, change)
    state(world)[_NOTED] = now


def frame(world: Object) -> Matrix:
    """From the panorama's metres to the children's place in the object's space, carried or not."""
    noted = _noted(world)
    controls = noted["controls"] if noted else _controls(world)
    local: Matrix = _control_frame(*controls) @ mesh_object.applied_frame(world)
    return local


def _noted(world: Object) -> Any:
    """Worlds saved by 0.2.0 kept the note on each guide."""
    guides = (child.get("ldm3d_guide", {}) for child in world.children)
    return state(world).get(_NOTED) or next((each for each in guides if "controls" in each), None)


def _controls(world: Object) -> Any:
    return [modifier.get_control(world, name) for name in (modifier.SCALE, modifier.ROTATION)]


def _control_frame(scale: float, rotation: float) -> Matrix:
    turned: Matrix = Matrix.Rotation(rotation, 4, "Z") @ Matrix.Scale(scale, 4)
    return turned
