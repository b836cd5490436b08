"""Bringing a finished job's world into a file that the artist has gone on working in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene
from mathutils import Vector

from ...errors import UserError
from ..blender import hiding
from ..blender.context import metres_per_unit, view_layer
from ..lighting import staging
from ..tour import stops, viewpoints
from . import naming, placement
from .embedded import panorama_name
from .state import is_world, worlds

# Two worlds whose eyes are closer than this, in metres, cut through each other.
SAME_PLACE = 1.0
# On a scene: new worlds stand at its 3D cursor.
AT_CURSOR = "ldm3d_at_cursor"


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


@dataclass(frozen=True)
class Destination:
    """Where a task's results go: the scene that asked, and the place in it for a new world."""

    session_uid: int
    name: str
    location: tuple[float, ...]

    @classmethod
    def here(cls) -> "Destination":
        if entered := _destination.get():
            return entered
        scene: Any = bpy.context.scene
        return cls(scene.session_uid, scene.name, scene.cursor.location[:] if scene.get(AT_CURSOR) else ())

    def find(self) -> Scene | None:
        by_id = (scene for scene in bpy.data.scenes if scene.session_uid == self.session_uid)
        return next(by_id, None) or bpy.data.scenes.get(self.name)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """For a step of a task that was started earlier, whichever scene the artist has gone to since."""
        token = _destination.set(self)
        try:
            yield
        finally:
            _destination.reset(token)


_destination: ContextVar[Destination | None] = ContextVar("destination", default=None)


def current_scene() -> Scene:
    """The scene that asked for the running task, or the open one if that is gone."""
    scene = Destination.here().find() or bpy.context.scene
    assert scene
    return scene


def start_file(empty: bool) -> None:
    """Open Blender's own startup file, or an empty one. For the command line, which has no work to lose."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=empty)


def open_file(path: Path) -> None:
    """For the command line. The file's own scripts are not run."""
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        raise UserError(
            f"Blender cannot open {path}.", "Give a .blend that this Blender can read."
        ) from error


def shown_worlds(scene: Scene) -> list[Object]:
    return [obj for obj in worlds(scene) if obj.visible_get(view_layer=view_layer(scene))]


def settle(scene: Scene, world: Object) -> None:
    """Give a new world its true size in the scene's units, and the place that was asked for."""
    world.scale = Vector.Fill(3, 1 / metres_per_unit(scene))
    world.location = Destination.here().location or (0, 0, 0)
    naming.note_first_name(world)


def make_way(scene: Scene, world: Object) -> list[str]:
    """Select `world`, and hide the worlds that stand in its place. Returns what changed, a sentence each."""
    select_only(scene, world)
    changes, eye = [], placement.eye(world)
    for other in shown_worlds(scene):
        apart = min((placement.eye(each) - eye).length for each in viewpoints.in_same_room(scene, other))
        if other == world or apart * metres_per_unit(scene) >= SAME_PLACE:
            continue
        hiding.set_hidden(scene, (stop := stops.stop_of(scene, other)) or other, True)
        if stop:
            layer = view_layer(scene)
            layer.active_layer_collection = layer.layer_collection
        where = "tour" if stop else "Outliner"
        changes.append(f"Hid {other.name}, which stood in the same place. It is still in the {where}.")
        if staging.is_lit_by(scene, other):
            staging.light_from_world(scene, world)
            changes.append("The scene is now lit by the new world.")
    return changes


def select_only(scene: Scene, world: Object) -> None:
    layer: Any = view_layer(scene)
    layer.update()
    if layer.objects.active is None or layer.objects.active.mode == "OBJECT":
        for obj in list(layer.objects.selected):
            obj.select_set(False, view_layer=layer)
        world.select_set(True, view_layer=layer)
        layer.objects.active = world
