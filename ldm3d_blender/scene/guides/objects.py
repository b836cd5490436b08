"""Guides: mesh objects, children of a world, that say where its surfaces belong."""

from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix

from ...errors import UserError
from ...imaging.arrays import Doubles
from ..blender.context import is_linked, scene_of, scratch_data, view_layer
from ..blender.triangles import triangle_corners
from ..world import children, mesh_object, modifier, placement
from ..world.destination import select_only
from ..world.linked import refuse_linked
from ..world.state import is_world, state

GUIDE = "ldm3d_guide"
MOST_TRIANGLES = 200_000
# Cycles' viewport ignores hide_render.
_RAYS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")
_LOOK = {"display_type": "WIRE", "show_in_front": True, "hide_render": True} | {
    f"visible_{ray}": False for ray in _RAYS
}


def is_guide(obj: Object) -> bool:
    return obj.get(GUIDE) is not None


def guides_of(world: Object) -> list[Object]:
    """Its own, and those that it was last built with, which a fresh copy shares until `own_guides`."""
    known = {*world.children, *state(world).get("guides", {}).values()}
    # A deleted guide lingers while the world points to it. A linked world's are in no collection here.
    present = (each for each in known if each and (each.users_collection or each.library))
    return sorted(filter(is_guide, present), key=lambda each: each.name)


def own_guides(world: Object) -> None:
    """Give a copy of a world guides of its own, so that it outlives the original, and parts from it."""
    if is_linked(world) or not (borrowed := [each for each in guides_of(world) if each.parent != world]):
        return
    for guide in borrowed:
        to_world = children.frame(world) @ children.frame(_owner(guide, world)).inverted_safe()
        own: Any = guide
        if is_world(guide.parent):
            own = guide.copy()
            own.data = own.data.copy()
            world.users_collection[0].objects.link(own)
        own.parent, own.matrix_parent_inverse = world, to_world @ guide.matrix_parent_inverse
    state(world)["guides"] = {}
    note_guides(world)


def _owner(guide: Object, world: Object) -> Object:
    """The world in whose space a guide of `world` stands. Its parent may have been deleted."""
    return guide.parent if guide.parent and is_world(guide.parent) else world


def note_guides(world: Object) -> None:
    """Point to them, so that they come along when the world is appended or linked."""
    state(world)["guides"] = {str(index): each for index, each in enumerate(guides_of(world))}


def check_usable(world: Object, obj: Object) -> None:
    refuse_linked(obj)
    if obj.type != "MESH" or is_world(obj) or world in obj.children_recursive:
        raise UserError(
            f"{obj.name} cannot be a guide.", "Select a mesh that is neither a world nor its parent."
        )
    if not len(triangles(world, [obj])[0]):
        raise UserError(f"{obj.name} has no faces.", "Give it a face where the surface belongs.")


def make_guide(world: Object, obj: Object) -> None:
    """It stays where it is. `release` undoes this."""
    if is_guide(obj):
        # It was another world's.
        obj[GUIDE].pop("is_fitted", None)
        release(obj)
    before = {name: getattr(obj, name) for name in _LOOK}
    obj[GUIDE] = {"before": before} | ({"parent": obj.parent} if obj.parent else {})
    children.attach(obj, world)
    for name, value in _LOOK.items():
        setattr(obj, name, value)


def release(guide: Object) -> None:
    """Make it an ordinary object again. A fitted room would hide the world, and is deleted."""
    held = guide[GUIDE]
    if is_fitted(guide):
        bpy.data.objects.remove(guide)
        return
    _reparent(guide, held.get("parent"))
    for name, value in held["before"].items():
        setattr(guide, name, value)
    del guide[GUIDE]


def with_ids(session_uids: set[int]) -> list[Object]:
    """Objects found again after a wait."""
    return [each for each in bpy.data.objects if each.session_uid in session_uids]


def forget(world: Object, session_uids: set[int]) -> None:
    """Release these guides."""
    for guide in filter(is_guide, with_ids(session_uids)):
        release(guide)


def add_room(world: Object, corners: list[list[float]], ceiling: float) -> Object:
    """A guide of walls on these corners of the floor, (x, y) in metres, under a ceiling at that height."""
    room = bpy.data.objects.new("Room Guide", _room_mesh(corners, ceiling))
    world.users_collection[0].objects.link(room)
    make_guide(world, room)
    room.matrix_parent_inverse = placement.local_frame(world)
    room[GUIDE]["is_fitted"] = True
    select_only(scene_of(world), room)
    return room


def is_fitted(guide: Object) -> bool:
    return bool(guide[GUIDE].get("is_fitted"))


def room_triangles(corners: list[list[float]], ceiling: float) -> Doubles:
    """What `triangles` will give for `add_room`'s guide."""
    with scratch_data():
        mesh = _room_mesh(corners, ceiling)
        return mesh_object.positions(mesh).astype(np.float64)[triangle_corners(mesh)]


def _room_mesh(corners: list[list[float]], ceiling: float) -> Mesh:
    count = len(corners)
    walls = [
        (index, (index + 1) % count, count + (index + 1) % count, count + index) for index in range(count)
    ]
    mesh = bpy.data.meshes.new("Room Guide")
    mesh.from_pydata(
        [(x, y, z) for z in (0, ceiling) for x, y in corners], [], [*walls, range(count, 2 * count)]
    )
    return mesh


def triangles(world: Object, guides: list[Object]) -> tuple[Doubles, ...]:
    """Of guides or would-be guides, after their modifiers, as `Corrections` takes them."""
    if not guides:
        return ()
    frame_of, own = cache(children.frame), guides_of(world)
    layer: Any = view_layer(scene_of(world))
    layer.update()

    def to_panorama(obj: Object) -> Any:
        if obj not in own:
            return placement.floor_frame(world).inverted_safe() @ obj.matrix_world
        # Not through world space, where moving the world would change the last digits.
        local = obj.matrix_local if obj.constraints else obj.matrix_parent_inverse @ obj.matrix_basis
        return frame_of(_owner(obj, world)).inverted_safe() @ local

    return tuple(_triangles(each.evaluated_get(layer.depsgraph), to_panorama(each)) for each in guides)


def _triangles(evaluated: Any, matrix: Matrix) -> Doubles:
    mesh = evaluated.to_mesh()
    points, corners = mesh_object.positions(mesh).astype(np.float64), triangle_corners(mesh)
    evaluated.to_mesh_clear()
    if len(corners) > MOST_TRIANGLES:
        raise UserError(
            f"{evaluated.name} has {len(corners):,} triangles, and a guide may have {MOST_TRIANGLES:,}.",
            "Give it a Decimate modifier.",
        )
    placed = mesh_object.transformed(points, matrix)[corners]
    return np.asarray(placed[np.isfinite(placed).all(axis=(1, 2))])


def scale_world(world: Object, factor: float) -> None:
    """Multiply the world's Scale control; its children go with it."""
    refuse_linked(world)
    scale = factor * modifier.get_control(world, modifier.SCALE)
    low, high = modifier.SCALES
    if not low <= scale <= high:
        raise UserError(
            f"That would make Scale {scale:.3g}, outside {low:g} to {high:g}.", "Check the length's unit."
        )
    children.carry(world)
    modifier.set_control(world, modifier.SCALE, scale)
    children.carry(world)


def _reparent(obj: Object, parent: Object | None) -> None:
    view_layer(scene_of(obj)).update()
    above = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix.Identity(4)
    obj.parent = parent
    if parent:
        obj.matrix_parent_inverse = parent.matrix_world.inverted_safe() @ above
    else:
        obj.matrix_basis = above @ obj.matrix_basis
