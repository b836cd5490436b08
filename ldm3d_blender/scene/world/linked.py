"""Refusing changes to a world that belongs to another file."""

from bpy.types import Object

from ...errors import UserError
from ..blender.context import is_linked


def refuse_linked(world: Object) -> None:
    """Blender lets Python change linked data, and drops the change when the file is saved."""
    if is_linked(world):
        raise UserError(
            f"{world.name} is linked from another file, so changes to it would not be saved.",
            "Change it in that file, or use Object > Relations > Make Local > All.",
        )
