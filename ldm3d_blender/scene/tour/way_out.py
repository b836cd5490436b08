"""Finding a spot for a link that the artist did not aim: a doorway, or else open floor."""

from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix, Vector

from ...panorama.sphere import direction, longitudes
from ..blender.context import SURFACES, view_layer
from ..world import mesh_object, placement
from ..world.state import is_world
from . import stops

_LONGITUDES = longitudes(72)
# In the panorama's metres: the spots that are tried, how uneven a floor may be, and the marker's height.
_RADII, _ROUGHNESS, _LIFT = np.arange(0.75, 5.1, 0.25), 0.12, 0.1
# A doorway is farther than the walls within this many steps of longitude on both sides.
_DOOR_STEPS = 5
# What a spot gains for being in a doorway, behind the visitor, and away from other links, against the
# logarithm of its distance.
_DOORWAY, _BEHIND, _APART = 2.0, 0.3, 1.5


def find(scene: Scene, world: Object, taken: list[Vector]) -> Vector | None:
    """In world space, away from the places `taken`. None if the eye sees no floor."""
    layer = view_layer(scene)
    layer.update()
    local, frame = placement.local_frame(world), placement.floor_frame(world)
    to_metres, eye = local.inverted_safe(), Vector((0, 0, mesh_object.eye_height(mesh_object.mesh_of(world))))

    def seen(toward: Any) -> Any:
        """The point of the world in line with this one."""
        ray: Any = local @ eye, local.to_3x3() @ (Vector(toward) - eye)
        is_hit, hit, *_ = world.ray_cast(*ray, depsgraph=layer.depsgraph)
        return (to_metres @ hit)[:] if is_hit else (np.inf,) * 3

    level = direction(_LONGITUDES, 0)
    spots = level[:, None] * _RADII[:, None]
    is_floor = abs(np.apply_along_axis(seen, -1, spots)[..., 2]) < _ROUGHNESS
    is_floor &= ~_under_props(scene, world, frame.inverted_safe(), spots)
    # With floor all round it, or the marker would touch a wall or a sofa.
    is_clear = (is_floor & np.roll(is_floor, 1, axis=0) & np.roll(is_floor, -1, axis=0))[:, :-1] & is_floor[
        :, 1:
    ]
    if not is_clear.any():
        return None
    walls = np.log(np.linalg.norm([seen(each + eye[:])[:2] for each in level], axis=1).clip(0.1, 10))
    sides = [
        np.min([np.roll(walls, side * step) for step in range(1, _DOOR_STEPS + 1)], axis=0)
        for side in (-1, 1)
    ]
    gains = _DOORWAY * (walls - np.maximum(*sides)).clip(0, 0.5) - _BEHIND * np.cos(_LONGITUDES)
    for place in taken:
        x, y, _ = (frame.inverted_safe() @ place)[:]
        gains -= _APART * np.cos(_LONGITUDES - np.arctan2(x, y)).clip(0) ** 20
    scores = np.where(is_clear, gains[:, None] + np.log(_RADII[:-1]), -np.inf)
    x, y, _ = spots[np.unravel_index(scores.argmax(), scores.shape)]
    found: Vector = frame @ Vector((x, y, _LIFT))
    return found


def _under_props(scene: Scene, world: Object, to_metres: Matrix, spots: Any) -> Any:
    """Whether each spot lies in the bounding box of an object that stands on the floor."""
    covered = np.zeros(spots.shape[:-1], bool)
    for obj in scene.objects:
        is_prop = obj.type in SURFACES and not (is_world(obj) or obj.hide_render)
        if is_prop and stops.stop_of(scene, obj) in (None, stops.stop_of(scene, world)):
            box = mesh_object.transformed(np.array(obj.bound_box), to_metres @ obj.matrix_world)
            low, high = box.min(axis=0), box.max(axis=0)
            if high[2] > _ROUGHNESS and low[2] < 1:
                covered |= ((spots > low) & (spots < high))[..., :2].all(axis=-1)
    return covered
