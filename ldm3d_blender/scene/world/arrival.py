"""Bringing a finished job's world into a file that the artist has gone on working in."""

from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...errors import UserError
from ..blender.context import view_layer
from ..lighting import staging
from .embedded import panorama_name
from .state import is_world, worlds

# Two worlds whose eyes are closer than this, in metres, cut through each other.
SAME_PLACE = 1.0


@dataclass(frozen=True)
class WorldRef:
    """Finds a world again after renaming or undo (by id), or after its file is reopened (by name)."""

    session_uid: int
    name: str
    panorama: str

    @classmethod
    def to(cls, world: Object) -> "WorldRef":
        return cls(world.session_uid, world.name, panorama_name(world))

    def find(self) -> Object | None:
        found = [obj for obj in bpy.data.objects if is_world(obj) and obj.users_scene]
        by_id = [obj for obj in found if obj.session_uid == self.session_uid]
        by_name = [obj for obj in found if (obj.name, panorama_name(obj)) == (self.name, self.panorama)]
        return next(iter(by_id + by_name), None)


def current_scene() -> Scene:
    assert bpy.context.scene
    return bpy.context.scene


def scene_called(name: str) -> Scene:
    if (scene := bpy.data.scenes.get(name)) is None:
        raise UserError(f"The scene {name} was renamed or removed meanwhile.", "Try again.")
    return scene


def start_file(empty: bool) -> None:
    """Open Blender's own startup file, or an empty one. For the command line, which has no work to lose."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=empty)


def shown_worlds(scene: Scene) -> list[Object]:
    return [obj for obj in worlds(scene) if obj.visible_get(view_layer=view_layer(scene))]


def make_way(scene: Scene, world: Object) -> list[str]:
    """Select `world`, and hide the worlds that stand in its place. Returns what changed, a sentence each."""
    _select_only(scene, world)
    changes = []
    for other in shown_worlds(scene):
        if other == world or other.matrix_world.translation.length >= SAME_PLACE:
            continue
        other.hide_set(True, view_layer=view_layer(scene))
        other.hide_render = True
        changes.append(f"Hid {other.name}, which stood in the same place. It is still in the Outliner.")
        if staging.is_lit_by(scene, other):
            staging.light_from_world(scene, world)
            changes.append("The scene is now lit by the new world.")
    return changes


def _select_only(scene: Scene, world: Object) -> None:
    layer: Any = view_layer(scene)
    layer.update()
    if layer.objects.active is None or layer.objects.active.mode == "OBJECT":
        for obj in list(layer.objects.selected):
            obj.select_set(False, view_layer=layer)
        world.select_set(True, view_layer=layer)
        layer.objects.active = world
