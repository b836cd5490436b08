"""The region of a world that the artist has selected by clicking on things."""

from typing import Any, Literal

import numpy as np
from bpy.types import Object

from ...errors import UserError
from ...imaging.arrays import Floats, Mask
from ...panorama.corrections.description import mask_from_text, mask_text
from ...panorama.objects.picking import ray_toward, stored_object
from ...panorama.shape.stored import on_grid
from ..blender import attributes
from ..blender.context import windows
from ..blender.triangles import triangle_corners, triangle_slots
from ..world import embedded, material, mesh_object, placement
from ..world.state import state

Mode = Literal["SET", "ADD", "SUBTRACT"]

_KEY = "selected_region"


def as_text(world: Object) -> str:
    """As a `RegionCorrection` holds it; empty if nothing is selected."""
    return str(state(world).get(_KEY, ""))


def mask(world: Object) -> Mask:
    if not (text := as_text(world)):
        raise UserError("Nothing is selected.", "Press Click, and click on a thing in the world.")
    return mask_from_text(text)


def object_at(world: Object, right: float, up: float) -> Mask | None:
    """The stored object at these degrees from straight ahead, if there is one."""
    return stored_object(embedded.objects(world), ray_toward(right, up))


def change(world: Object, thing: Mask, mode: Mode) -> None:
    before = (
        on_grid(mask(world).astype(np.float32), len(thing)) > 0 if as_text(world) else np.zeros_like(thing)
    )
    after = {"SET": thing, "ADD": before | thing, "SUBTRACT": before & ~thing}[mode]
    clear(world)
    if after.any():
        state(world)[_KEY] = mask_text(after)


def clear(world: Object) -> None:
    state(world).pop(_KEY, None)
    for area in (area for window in windows() for area in window.screen.areas):
        area.tag_redraw()


def surface(world: Object, depsgraph: Any) -> tuple[Floats, Floats]:
    """The world's triangles that show the panorama: each corner's place in the object's space, and its UV.

    They are a little nearer to the eye than the world, so that a tint on them is not hidden by it.
    """
    mesh: Any = world.evaluated_get(depsgraph).data
    is_fill = np.array(
        [each is not None and each == material.fill(world) for each in material.in_slots(world)] + [False]
    )
    loops = triangle_corners(mesh, "loops")[~is_fill[triangle_slots(mesh)]].ravel()
    eye = np.array(world.matrix_world.inverted_safe() @ placement.eye(world), np.float32)
    points = mesh_object.positions(mesh)[mesh_object.corners(mesh)[loops]]
    return eye + 0.99 * (points - eye), attributes.read(mesh, mesh_object.UV_MAP, "vector", 2)[loops]
