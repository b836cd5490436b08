"""Notes: an empty that holds a title and text, and perhaps a picture and a web address."""

from typing import Any

import bpy
from bpy.types import Object, Scene
from mathutils import Vector

from ...gltf.glb import Json
from ..blender.context import metres_per_unit
from . import pictures, stops

NOTE = "ldm3d_note"
_WORDS = ("title", "text", "address")
_RADIUS, _PICTURE_SIDE = 0.06, 1024


def add_note(scene: Scene, world: Object, place: Vector, **fields: Any) -> Object:
    """A note at `place` in world space. `fields` are `title`, `text`, `address` and `picture`, an image."""
    stops.refuse_linked(stops.stop_of(scene, world))
    note = bpy.data.objects.new(fields.get("title") or "Note", None)
    note[NOTE] = {name: value for name, value in fields.items() if value}
    note.empty_display_type, note.empty_display_size = "CUBE", _RADIUS / metres_per_unit(scene)
    note.show_name = note.show_in_front = True
    stops.pin(scene, note, world, place)
    return note


def is_note(obj: Object | None) -> bool:
    return obj is not None and obj.type == "EMPTY" and hasattr(obj.get(NOTE), "keys")


def read(note: Object) -> Json:
    """As in docs/tours.md."""
    held = note[NOTE]
    about = {name: str(held[name]) for name in _WORDS if held.get(name)}
    if isinstance(picture := held.get("picture"), bpy.types.Image):
        about["picture"] = pictures.data_uri(picture, _PICTURE_SIDE)
    return about
