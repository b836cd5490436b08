"""The objects that mark places to capture from."""

from typing import Any

from bpy.types import Object, Scene

from ..blender.context import view_layer
from ..tour import links, notes


def selected_markers(scene: Scene) -> list[Object]:
    """The selected cameras and plain empties: the active one first, and the rest by name."""
    objects: Any = view_layer(scene).objects
    found = [obj for obj in objects.selected if obj.type == "CAMERA" or _is_plain_empty(obj)]
    return sorted(found, key=lambda obj: (obj != objects.active, obj.name))


def _is_plain_empty(obj: Object) -> bool:
    """One that has children, or shows a collection or a picture, is a prop and not a place."""
    is_prop = obj.children or obj.instance_collection or obj.empty_display_type == "IMAGE"
    return obj.type == "EMPTY" and not (is_prop or links.is_link(obj) or notes.is_note(obj))


def selected_props(scene: Scene) -> list[Object]:
    """Whatever else is selected."""
    objects: Any = view_layer(scene).objects
    return [obj for obj in objects.selected if obj.type != "CAMERA" and not _is_plain_empty(obj)]
