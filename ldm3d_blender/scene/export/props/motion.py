"""The parents, poses and motion of props, where Blender's glTF exporter needs help with them."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ....gltf.glb import Glb
from ..contents import FRAMES, ancestors


def frames_of(props: list[Object]) -> list[Object]:
    """The empties and armatures that move the props, which go along even if they are hidden."""
    rigs = [rig for obj in props for rig in _rigs(obj)]
    above = [*rigs, *(each for obj in (*props, *rigs) for each in ancestors(obj))]
    return [obj for obj in dict.fromkeys(above) if obj.type in FRAMES and not obj.instance_collection]


def exporter_options(props: list[Object]) -> dict[str, bool]:
    """May add a scratch action, since the exporter samples nothing in a file that has none."""
    if is_sampled := _needs_sampling(props):
        bpy.data.actions.new("LDM3D")
    return {"export_rest_position_armature": False, "export_bake_animation": is_sampled}


def _needs_sampling(props: list[Object]) -> bool:
    """Whether something moves other than by an action that goes into the file."""
    going = {*props, *frames_of(props)}
    for obj in going:
        bones: Any = obj.pose.bones if obj.pose else ()
        leaders = {getattr(each, "target", None) for bone in bones for each in bone.constraints} - {None, obj}
        if (
            (obj.animation_data and obj.animation_data.drivers)
            or obj.constraints
            or obj.rigid_body
            or leaders
        ):
            return True
        if any(each.animation_data for each in ancestors(obj) if each not in going or _misplaces(each)):
            return True
    return False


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


def put_playing_first(glb: Glb, objects: list[Any]) -> None:
    """An object's spare actions are exported too. Viewers play the first for each node."""
    holders = [each for obj in objects for each in (obj, getattr(obj.data, "shape_keys", None))]
    held = [each.animation_data for each in holders if each and each.animation_data]
    playing = {each.action.name for each in held if each.action}
    glb.all("animations").sort(key=lambda each: each.get("name") not in playing)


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
