"""Objects that stay real meshes: out of the picture but for their shadows, and in the scene of captures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...errors import UserError

# On a scene of captures: its collection of kept objects.
_COLLECTION = "ldm3d_kept"


def with_children(scene: Scene, names: Sequence[str]) -> list[Object]:
    if missing := [name for name in names if name not in scene.objects]:
        raise UserError(f"The scene has no object called {missing[0]}.", "Name an object that is to be kept.")
    family = (
        each for name in names for each in (scene.objects[name], *scene.objects[name].children_recursive)
    )
    return [obj for obj in dict.fromkeys(family) if obj.name in scene.objects]


def leave_out(objects: Sequence[Object]) -> None:
    """For the copy only. The camera does not see them, even through glass, but light does."""
    for obj in objects:
        if obj.type != "LIGHT":
            obj.visible_camera = obj.visible_transmission = False


def appended(blend: Path, names: Sequence[str]) -> list[Object]:
    """Copies of the objects of another file."""
    libraries: Any = bpy.data.libraries
    with libraries.load(str(blend)) as (_, wanted):
        wanted.objects = list(names)
    return [obj for obj in wanted.objects if obj]


def show_in(scene: Scene, objects: Sequence[Object]) -> None:
    """Link them, in place of those that were kept before, which the new picture shows."""
    if (collection := scene.get(_COLLECTION)) is None or collection.name not in scene.collection.children:
        if not objects:
            return
        collection = scene[_COLLECTION] = bpy.data.collections.new("Kept Objects")
        scene.collection.children.link(collection)
    for obj in list(collection.objects):
        # One that is in no other collection is the artist's addition here.
        if len(obj.users_collection) > 1:
            collection.objects.unlink(obj)
    for obj in objects:
        if obj.name not in collection.objects:
            collection.objects.link(obj)
