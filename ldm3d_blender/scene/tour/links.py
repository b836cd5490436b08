"""Links: an empty in one stop that points at another."""

from typing import Any

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix, Vector

from ...errors import UserError
from ..blender.context import is_linked, metres_per_unit, view_layer
from ..world import placement
from ..world.naming import base_name
from . import stops, way_out

TARGET, GLIDE = "ldm3d_link", "ldm3d_glide"
# The name that the extension last gave a link. Any other is the artist's.
_GIVEN_NAME = "ldm3d_given_name"
# Metres. A marker stands a little before the surface that it marks, and near enough to be pointed at.
_RADIUS, _CLEARANCE, _FARTHEST = 0.12, 0.2, 5.0
# The way back lies this far under the horizon, as a slope.
_DIP = 0.25


def add_link(
    scene: Scene, source: Object, target: Object, place: Vector | None = None, glide: bool = False
) -> Object:
    """Link the stops of two worlds, which are made if need be.

    `place` is in world space; without it the marker stands toward the target's eye if `glide`, and else
    in a doorway or on open floor. `glide` says that both worlds stand in their true relative positions.
    """
    if source == target:
        raise UserError("A link must lead to another stop.", "Choose another world, or make one first.")
    home, there = stops.make_stop(scene, source), stops.make_stop(scene, target)
    stops.refuse_linked(home)
    link = bpy.data.objects.new(_name_for(there), None)
    link[TARGET], link[GLIDE], link[_GIVEN_NAME] = there, glide, link.name
    link.empty_display_type, link.empty_display_size = "SPHERE", _RADIUS / metres_per_unit(scene)
    link.show_name = link.show_in_front = True
    stops.pin(scene, link, source, _unaimed_place(scene, source, target, glide) if place is None else place)
    return link


def is_link(obj: Object) -> bool:
    return obj.type == "EMPTY" and obj.get(GLIDE) is not None


def target_of(link: Object) -> Collection | None:
    """None once that stop is deleted."""
    stop: Collection | None = link.get(TARGET)
    return stop


def leading_to(scene: Scene, world: Object) -> list[Object]:
    stop = stops.stop_of(scene, world)
    return [obj for obj in scene.objects if stop and is_link(obj) and target_of(obj) == stop]


def follow_names(scene: Scene) -> None:
    """Carry each stop's name to its collection, and to the links that lead to it."""
    if not (found := stops.collections(scene)):
        return
    for link in list(filter(is_link, scene.objects)):
        if (stop := target_of(link)) not in found or not stop or is_linked(link):
            continue
        # A link saved by 0.2.0 has no note, and bears the name that its stop had first, or has now.
        given, wanted = link.get(_GIVEN_NAME, f"To {stop.get(stops.STOP)}"), _name_for(stop)
        if base_name(link.name) in (base_name(given), wanted):
            if base_name(link.name) != wanted:
                link.name = wanted
            link[_GIVEN_NAME] = link.name
    for stop in found:
        stops.follow_name(stop)


def are_linked(scene: Scene, source: Object, target: Object) -> bool:
    home, there = stops.stop_of(scene, source), stops.stop_of(scene, target)
    return bool(home and there and any(target_of(obj) == there for obj in home.all_objects))


def place_along(scene: Scene, world: Object, origin: Vector, direction: Vector) -> Vector:
    """Where a marker goes on a ray in world space: just before the world's surface."""
    layer, direction = view_layer(scene), direction.normalized()
    layer.update()
    to_local: Matrix = world.matrix_world.inverted_safe()
    local: Any = to_local @ origin, to_local.to_3x3() @ direction
    is_hit, hit, *_ = world.ray_cast(*local, depsgraph=layer.depsgraph)
    unit = metres_per_unit(scene)
    metres = (world.matrix_world @ hit - origin).length * unit if is_hit else _FARTHEST
    return origin + direction * min(max(metres - _CLEARANCE, metres / 2), _FARTHEST) / unit


def _name_for(stop: Collection) -> str:
    return f"To {base_name(stops.name_of(stop))}"


def _unaimed_place(scene: Scene, source: Object, target: Object, glide: bool) -> Vector:
    eye, frame = placement.eye(source), placement.floor_frame(source).to_3x3()
    toward = placement.eye(target) - eye
    if glide and toward.length:
        toward.z -= _DIP * toward.length
        place = place_along(scene, source, eye, toward)
        return place if (place - eye).length < toward.length else eye + toward
    taken = [each.matrix_world.translation for each in source.children if is_link(each)]
    return way_out.find(scene, source, taken) or place_along(
        scene, source, eye, frame @ Vector((0, -1, -_DIP))
    )
