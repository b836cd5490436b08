"""The parents, poses and motion of props, where Blender's glTF exporter needs help with them."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ..contents import FRAMES, ancestors


def frames_of(props: list[Object]) -> list[Object]:
    """The empties and armatures that move the props, which go along even if they are hidden."""
    rigs = [rig for obj in props for rig in _rigs(obj)]
    above = [*rigs, *(each for obj in (*props, *rigs) for each in ancestors(obj))]
    return [obj for obj in dict.fromkeys(above) if obj.type in FRAMES and not obj.instance_collection]


def exporter_options(props: list[Object]) -> dict[str, object]:
    """What plays is sampled over the scene's frame range, so that a loop keeps the timing that it has there.

    May add a scratch action, since Blender 4.2's exporter samples nothing in a file that has none.
    """
    if is_moving := may_move(props):
        bpy.data.actions.new("LDM3D")
    return {
        "export_rest_position_armature": False,
        "export_animations": is_moving,
        "export_animation_mode": "SCENE",
        "export_anim_slide_to_zero": True,
        "export_optimize_animation_keep_anim_armature": False,
    }


def may_move(props: list[Object]) -> bool:
    return any(map(_may_move, {*props, *frames_of(props)}))


def _may_move(obj: Any) -> bool:
    bones = obj.pose.bones if obj.pose else ()
    movers = (obj, *ancestors(obj))
    keys = getattr(obj.data, "shape_keys", None)
    return bool(
        any(each.animation_data or each.constraints or each.rigid_body for each in movers)
        or any(bone.constraints for bone in bones)
        or (keys and keys.animation_data)
    )


def rehang(undo: ExitStack, obj: Any, collection: Collection) -> None:
    """Hang `obj` from scratch empties, if the exporter would misplace it under its own parent.

    A node cannot shear, as a turned child of a stretched parent does, but two nodes can: by the singular
    value decomposition of the inverse parent matrix.
    """
    parent, inverse = obj.parent, obj.matrix_parent_inverse.copy()
    if not parent or obj.parent_type != "OBJECT" or parent.instance_type in ("VERTS", "FACES"):
        return
    if any(_rigs(obj)) or not (_misplaces(parent) or _is_sheared(obj.matrix_local)):
        return
    above = parent
    if _misplaces(parent):
        above = _empty(collection, f"{parent.name} children", None, np.eye(4))
        above.constraints.new("COPY_TRANSFORMS").target = parent
    outer, inner = np.array(inverse), np.eye(4)
    turn, sizes, inner[:3, :3] = np.linalg.svd(outer[:3, :3])
    outer[:3, :3] = turn * sizes
    for matrix in (outer, inner):
        above = _empty(collection, f"{obj.name} frame", above, matrix)
    undo.callback(setattr, obj, "matrix_parent_inverse", inverse)
    undo.callback(setattr, obj, "parent", parent)
    obj.parent = above
    obj.matrix_parent_inverse.identity()


def _rigs(obj: Any) -> Iterator[Object]:
    return (each.object for each in obj.modifiers if each.type == "ARMATURE" and each.object)


def _misplaces(parent: Object) -> bool:
    """The exporter applies a collection instance's transform to its children twice."""
    return parent.instance_type == "COLLECTION" and bool(parent.instance_collection)


def _is_sheared(matrix: Matrix) -> bool:
    axes = np.array(matrix.to_3x3().normalized())
    return bool(abs(np.triu(axes.T @ axes, 1)).max() > 1e-3)


def _empty(collection: Collection, name: str, parent: Object | None, matrix: Any) -> Any:
    empty = bpy.data.objects.new(name, None)
    empty.parent, empty.matrix_basis = parent, Matrix(matrix.tolist())
    collection.objects.link(empty)
    return empty
