"""What a world object remembers, in one custom property. See docs/formats.md.

Pointers to data in a custom property count as users, so Blender saves, duplicates and appends that data
with the object, whether or not the extension is enabled.
"""

import math
from typing import Any
from uuid import uuid4

from bpy.types import Object, Scene

from ...errors import UserError

KEY = "ldm3d"
FORMAT_VERSION = 3
# A scene lists its worlds by their tokens. Pointers would keep the deleted ones in the file.
TOKEN, _TURNS = "ldm3d_token", "ldm3d_turns"


def is_world(obj: Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and "record" in _group(obj)


def worlds(scene: Scene) -> list[Object]:
    """In the order in which they came. Those from another file are last."""
    turns = scene.get(_TURNS, {})
    return sorted(filter(is_world, scene.objects), key=lambda obj: turns.get(obj.get(TOKEN, ""), math.inf))


def note_turns(scene: Scene, newcomer: Object) -> None:
    """For a world that is about to join the scene."""
    turns: dict[str, int] = {}
    for world in (*worlds(scene), newcomer):
        world[TOKEN] = world.get(TOKEN) or uuid4().hex
        turns.setdefault(world[TOKEN], len(turns))
    scene[_TURNS] = turns


def state(world: Object) -> Any:
    if not is_world(world):
        raise UserError(f"{world.name} is not an LDM3D world.", "Select a world, or make one first.")
    if world[KEY]["format"] > FORMAT_VERSION:
        raise UserError(f"{world.name} was made by a newer LDM3D for Blender.", "Update the extension.")
    return world[KEY]


def _group(obj: Object) -> Any:
    # Importing one of our GLBs gives its node's extras the same name.
    group = obj.get(KEY)
    return group if hasattr(group, "keys") else {}
