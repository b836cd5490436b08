"""Which part of a world a viewport is aimed at. A `view` is a RegionView3D."""

import math
from typing import Any

from bpy.types import Object
from bpy_extras import view3d_utils
from mathutils import Vector

from ..blender.context import scene_of, view_layer
from ..world.placement import eye, panorama_direction

NARROWEST, WIDEST = 1.0, 170.0


def circle(view: Any, degrees: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """The centre and radii of the aimed circle, where the view spans -1 to 1 each way."""
    lens = view.window_matrix
    # A camera's frame may be shifted off its axis.
    centre = (-lens[0][2], -lens[1][2]) if view.is_perspective else (lens[0][3], lens[1][3])
    radius = _radius(view, degrees)
    return centre, (radius * lens[0][0], radius * lens[1][1])


def looked_at(world: Object, view: Any, degrees: float) -> tuple[float, float, float]:
    """The aimed circle as the eye sees it: degrees right, up and across, in the panorama's axes."""
    origin, forward = _axis(view)
    half = math.radians(degrees / 2)
    # From anywhere but the eye, the same spot lies in another direction and looks another size.
    if hit := _first_hit(world, origin, forward):
        forward = hit - eye(world)
        half = math.atan2(
            _radius(view, degrees) * ((hit - origin).length if view.is_perspective else 1), forward.length
        )
    return *degrees_to(world, eye(world) + forward), min(max(math.degrees(2 * half), NARROWEST), WIDEST)


def degrees_to(world: Object, point: Vector) -> tuple[float, float]:
    """Right and up from the eye to a point in world space, in the panorama's axes."""
    x, y, z = panorama_direction(world, point - eye(world))[:]
    return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.hypot(x, y)))


def is_in_view(area: Any, x: int, y: int) -> bool:
    """Whether a pixel of the window is in the 3D view `area`, and under none of its bars."""
    under = (each for each in area.regions if 0 <= x - each.x < each.width and 0 <= y - each.y < each.height)
    return {each.type for each in under} == {"WINDOW"}


def aimed_distance(world: Object, view: Any) -> float | None:
    """From the eye to the middle of the circle, in world space."""
    hit = _first_hit(world, *_axis(view))
    return (hit - eye(world)).length if hit else None


def clicked(world: Object, area: Any, x: int, y: int) -> Vector | None:
    """The point of the world, in world space, under a pixel of the window that shows the 3D view `area`."""
    return _first_hit(world, *ray) if (ray := _pixel_ray(area, x, y)) else None


def clicked_surface(context: Any, x: int, y: int) -> Vector | None:
    """As `clicked`, on whatever is drawn there: a world or a prop, but not a guide's wires."""
    if not (ray := _pixel_ray(context.area, x, y)):
        return None
    start, along = ray
    while (found := context.scene.ray_cast(context.evaluated_depsgraph_get(), start, along))[0]:
        _, place, _, _, obj, _ = found
        if not (obj.hide_render or obj.is_shadow_catcher):
            return Vector(place)
        start = place + along * 1e-4 * (1 + place.length)
    return None


def _pixel_ray(area: Any, x: int, y: int) -> tuple[Vector, Vector] | None:
    for region in area.regions:
        place = x - region.x, y - region.y
        if region.type == "WINDOW" and 0 <= place[0] < region.width and 0 <= place[1] < region.height:
            origin = view3d_utils.region_2d_to_origin_3d(region, region.data, place)
            return origin, view3d_utils.region_2d_to_vector_3d(region, region.data, place)
    return None


def _radius(view: Any, degrees: float) -> float:
    """One unit ahead. An orthographic view has no angles, so its shorter side counts as 90°."""
    zoom = 1 if view.is_perspective else max(view.window_matrix[0][0], view.window_matrix[1][1])
    return math.tan(math.radians(degrees / 2)) / zoom


def _axis(view: Any) -> tuple[Vector, Vector]:
    pose = view.view_matrix.inverted()
    return pose.translation, -pose.col[2].xyz.normalized()


def _first_hit(world: Object, origin: Vector, forward: Vector) -> Vector | None:
    """From outside, the near wall is not drawn, so it is not hit either."""
    to_local: Any = world.matrix_world.inverted_safe()
    depsgraph = view_layer(scene_of(world)).depsgraph
    start, along = to_local @ origin, (to_local.to_3x3() @ forward).normalized()
    while (found := world.ray_cast(start, along, depsgraph=depsgraph))[0]:
        _, place, normal, _ = found
        if normal.dot(along) < 0:
            point: Vector = world.matrix_world @ place
            return point
        start = place + along * 1e-3 * (1 + place.length)
    return None
