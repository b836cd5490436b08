"""Making props ready for an exporter, for as long as it runs. They stay the same objects, so that their
names, parents and animation carry over.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from bpy.types import Collection, Image, Object, Scene

from ...blender import pixels
from ...blender.context import object_mode, same_frame, scratch_data, showing, view_layer
from ...world.state import is_world
from ..contents import instanced
from . import baking, channels, motion
from .baking import Bake
from .instances import realize_instances

Bakes = Mapping[tuple[int, ...], Bake | None]
CURVES = ("CURVE", "SURFACE", "FONT")


@contextmanager
def working_in(scene: Scene) -> Iterator[None]:
    """For one step of an export: the scene is evaluated and open to operators, and is left as it was."""
    with showing(scene), object_mode(view_layer(scene).objects.active), same_frame(scene), scratch_data():
        yield


def new_collection(scene: Any) -> Collection:
    collection = bpy.data.collections.new("LDM3D Export")
    scene.collection.children.link(collection)
    return collection


def members(props: list[Object]) -> dict[Object, bool]:
    """All that the props show as collection instances, and whether each goes through the exporter."""
    found: dict[Object, bool] = {}
    for member, _, reason in (each for obj in props for each in instanced(obj)):
        found[member] = found.get(member, False) or not (reason or is_world(member))
    return found


def to_bake(props: list[Object]) -> list[Object]:
    """One object for each bake. Only a mesh can change its surface inside a collection instance."""
    inner = [obj for obj, goes in members(props).items() if goes and obj.type == "MESH"]
    surfaces = [obj for obj in props if obj.type in ("MESH", *CURVES)] + inner
    return list({baking.key_of(obj): obj for obj in surfaces if baking.may_need_baking(obj)}.values())


def unbakeable(props: list[Any]) -> set[Object]:
    """What needs a bake but cannot wear one: metaballs, curves inside instances, and particles."""
    others = [obj for obj, goes in members(props).items() if goes and obj.type != "MESH"]
    others += [obj for obj in props if obj.type == "META"]
    for settings in (system.settings for obj in props for system in obj.particle_systems):
        others += filter(None, [settings.instance_object])
        others += settings.instance_collection.all_objects if settings.instance_collection else []
    return {obj for obj in others if any(channels.unportable(slot.material) for slot in obj.material_slots)}


def stiffened(props: list[Any]) -> set[Object]:
    """Meshes with animated shape keys, which the exporter loses when it applies their modifiers."""
    keyed = [obj for obj in props if obj.type == "MESH" and obj.data.shape_keys]
    return {
        obj
        for obj in keyed
        if obj.data.shape_keys.animation_data and any(each.type != "ARMATURE" for each in obj.modifiers)
    }


def lost_images(props: list[Object]) -> set[Image]:
    shown = [*props, *(obj for obj, goes in members(props).items() if goes)]
    materials = {slot.material for obj in shown for slot in obj.material_slots}
    images = {getattr(node, "image", None) for each in materials for node in channels.all_nodes(each)}
    return {
        each
        for each in images
        if each and each.source == "FILE" and not (each.packed_file or pixels.path_of(each).is_file())
    }


@contextmanager
def dressed(scene: Scene, props: list[Object], bakes: Bakes, collection: Collection) -> Iterator[None]:
    """Put the props in the scratch `collection`, wearing their bakes, with the rigs that move them."""
    inner, frames = members(props), motion.frames_of(props)
    keys = {obj: baking.key_of(obj) for obj in (*props, *inner) if obj.type == "MESH" or obj in props}
    baked = {key: obj for obj, key in keys.items() if bakes.get(key) and (obj in props or inner[obj])}
    meshes = {key: baking.baked_mesh(obj, bake) for key, obj in baked.items() if (bake := bakes[key])}
    with ExitStack() as undo:
        for obj in dict.fromkeys([*props, *frames]):
            collection.objects.link(obj)
        view_layer(scene).update()
        for obj in frames:
            _set(undo, obj, "hide_viewport", False)
            undo.callback(obj.hide_set, obj.hide_get())
            obj.hide_set(False)
        for obj in [each for each in dict.fromkeys([*props, *frames]) if each not in inner]:
            motion.rehang(undo, obj, collection)
        for obj, key in keys.items():
            if key in meshes and inner.get(obj, True):
                _wear(undo, obj, meshes[key], collection)
        for obj, goes in inner.items():
            if not goes and obj not in props and obj.type in ("MESH", *CURVES):
                _swap_data(undo, obj, _nothing_like(obj))
        # The glTF exporter samples instances in quadratic time: 2,000 of them took over 20 GB.
        for obj in dict.fromkeys([*props, *inner]) if motion.may_move([*props, *inner]) else ():
            if added := realize_instances(obj):
                undo.callback(obj.modifiers.remove, added)
        yield


def _wear(undo: ExitStack, obj: Object, mesh: Any, collection: Collection) -> None:
    if obj.type == "MESH":
        _swap_data(undo, obj, mesh, keep_modifiers=baking.is_deformed(obj))
        return
    # A curve cannot hold a mesh, so a child shows it.
    child = bpy.data.objects.new(f"{obj.name} baked", mesh)
    child.parent = obj
    collection.objects.link(child)
    _swap_data(undo, obj, _nothing_like(obj))


def _nothing_like(obj: Any) -> Any:
    data: Any = bpy.data.meshes.new("LDM3D") if obj.type == "MESH" else bpy.data.curves.new("LDM3D", obj.type)
    if obj.type == "FONT":
        data.body = ""
    # With fewer slots, Blender would forget the object's own materials.
    for _ in obj.material_slots:
        data.materials.append(None)
    return data


def _swap_data(undo: ExitStack, obj: Any, data: Any, keep_modifiers: bool = False) -> None:
    for slot in obj.material_slots:
        _set(undo, slot, "link", "DATA")
    _set(undo, obj, "data", data)
    for modifier in () if keep_modifiers else obj.modifiers:
        if modifier.type != "PARTICLE_SYSTEM":
            _set(undo, modifier, "show_viewport", False)
            _set(undo, modifier, "show_render", False)


def _set(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    if (before := getattr(owner, name)) != value:
        setattr(owner, name, value)
        undo.callback(setattr, owner, name, before)
