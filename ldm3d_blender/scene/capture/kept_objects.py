"""Objects that stay real meshes: out of the picture but for their shadows, and in the scene of captures."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...errors import UserError
from ..tour.stops import stop_of
from .placing import source_of

# On a scene of captures: the kept objects that all its worlds share.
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


def show_in(scene: Scene, objects: Sequence[Object], worlds: list[Object], others: list[Object]) -> None:
    """Show them with the new `worlds`, in place of those kept before, which the new pictures show.

    The `others` are earlier worlds that stay, and keep what was left out of their own pictures.
    """
    own, theirs = ([*filter(None, (stop_of(scene, each) for each in group))] for group in (worlds, others))
    source, common = source_of(scene), scene.get(_COLLECTION)
    for home in filter(None, (common, *own) if source != scene else ()):
        for obj in set(home.objects) & set(source.objects):
            home.objects.unlink(obj)
            _link([obj], theirs if home == common else [])
    if objects and not others and not (common and common.name in scene.collection.children):
        common = scene[_COLLECTION] = bpy.data.collections.new("Kept Objects")
        scene.collection.children.link(common)
    _link(objects, own if others else [common])


def _link(objects: Sequence[Object], homes: list[Any]) -> None:
    for obj, home in product(objects, homes):
        if home not in obj.users_collection:
            home.objects.link(obj)
