"""What a world object remembers, in one custom property. See docs/formats.md.

Pointers to data in a custom property count as users, so Blender saves, duplicates and appends that data
with the object, whether or not the extension is enabled.
"""

from typing import Any

from bpy.types import Object, Scene

from ...errors import UserError

KEY = "ldm3d"
FORMAT_VERSION = 3
# On a world: the order in which it came into its scene.
NUMBER = "ldm3d_number"


def is_world(obj: Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and "record" in _group(obj)


def worlds(scene: Scene) -> list[Object]:
    return [obj for obj in scene.objects if is_world(obj)]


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
