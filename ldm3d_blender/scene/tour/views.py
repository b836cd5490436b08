"""Arrival views: the direction that a visitor faces at a stop, held by its world or by one link to it.

A direction is kept in the floor frame of the world that is looked at, so it turns with that world.
"""

from bpy.types import Object
from mathutils import Vector

from ..world import placement
from ..world.linked import refuse_linked

ARRIVAL = "ldm3d_arrival"


def set_view(holder: Object, world: Object, direction: Vector | None) -> None:
    """`direction` is in world space. With None, the page chooses."""
    refuse_linked(holder)
    if direction is None:
        holder.pop(ARRIVAL, None)
    else:
        holder[ARRIVAL] = (placement.floor_frame(world).to_3x3().inverted_safe() @ direction).normalized()[:]


def view_of(world: Object, link: Object | None = None) -> Vector | None:
    """In world space."""
    held = (link or world).get(ARRIVAL)
    return placement.floor_frame(world).to_3x3() @ Vector(held) if held else None


def read(holder: Object, world: Object) -> dict[str, list[float]]:
    """In the space of the world's node, in glTF's axes."""
    if not (held := holder.get(ARRIVAL)):
        return {}
    x, y, z = (placement.local_frame(world).to_3x3() @ Vector(held)).normalized()[:]
    return {"arrival": [round(each, 5) for each in (x, z, -y)]}
