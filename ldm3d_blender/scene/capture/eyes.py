"""Where to capture from, given points and objects of the scene. For the copy only: it unhides things."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ...errors import UserError
from ...panorama.hidden.tiles import head_offsets
from ...panorama.sphere import EYE_HEIGHT
from ..blender.context import metres_per_unit
from ..blender.nodes import cycles_output

# Metres. A spot this close to a floor was put on it; an eye this close to any surface sees nothing else.
_ON_FLOOR, TOUCHING = 0.25, 0.02
# Under a low ceiling, or beside a wall, a head moves by this share of the room that there is.
_HEADROOM = 0.8
_UP = Vector((0, 0, 1))


@dataclass(frozen=True)
class Eye:
    """`place` is in world space, and `heading` in radians to the left of +Y. `lift` is in metres."""

    name: str
    place: Vector
    heading: float
    lift: float

    def beside(self, offset: Sequence[float], unit: float) -> Vector:
        """The place that is `offset` metres to its right, ahead and up, where a unit is `unit` metres."""
        return self.place + Matrix.Rotation(self.heading, 3, "Z") @ Vector(offset) / unit


def find_eyes(scene: Any, layer: Any, points: list[list[float]], names: list[str]) -> list[Eye]:
    """With neither points nor names, the 3D cursor. Only a camera is never lifted from a floor."""
    show_what_renders(layer)
    eyes = []
    for point in points or ([] if names else [scene.cursor.location]):
        eyes.append(_standing(scene, layer, "", Vector(point), 0))
    for name in names:
        if (obj := scene.objects.get(name)) is None:
            markers = [each.name for each in scene.objects if each.type in ("CAMERA", "EMPTY")]
            raise UserError(
                f"The scene has no object called {name}.",
                f"Its cameras and empties are: {', '.join(markers[:20]) or 'none'}.",
            )
        pose = _pose(scene, layer, obj)
        # The right-hand side stays level even where a camera looks straight down.
        heading, place = math.atan2(pose[1][0], pose[0][0]), pose.translation.copy()
        is_camera = obj.type == "CAMERA"
        eyes.append(
            Eye(name, place, heading, 0) if is_camera else _standing(scene, layer, name, place, heading)
        )
    for eye in eyes:
        _refuse_touching(scene, layer, eye)
    return eyes


def heads_around(scene: Any, layer: Any, eye: Eye, head_travel: float) -> list[list[float]]:
    """Offsets in metres from which to look behind things. None passes through a surface."""
    unit, heads = metres_per_unit(scene), []
    for offset in head_offsets(head_travel) if head_travel else ():
        way = eye.beside(offset.tolist(), unit) - eye.place
        is_hit, place, *_ = scene.ray_cast(layer.depsgraph, eye.place, way, distance=way.length / _HEADROOM)
        heads.append(
            (offset * (_HEADROOM * (place - eye.place).length / way.length if is_hit else 1)).tolist()
        )
    return heads


def _pose(scene: Any, layer: Any, obj: Any) -> Any:
    """Blender does not evaluate a hidden or excluded object, and leaves it at the origin."""
    shown, was_hidden = bpy.data.collections.new("LDM3D Marker"), obj.hide_viewport
    scene.collection.children.link(shown)
    shown.objects.link(obj)
    obj.hide_viewport = False
    layer.update()
    pose = obj.evaluated_get(layer.depsgraph).matrix_world.normalized()
    obj.hide_viewport = was_hidden
    bpy.data.collections.remove(shown)
    layer.update()
    return pose


def _standing(scene: Any, layer: Any, name: str, spot: Vector, heading: float) -> Eye:
    unit = metres_per_unit(scene)

    def cast(start: Vector, direction: Vector, metres: float) -> Any:
        start = start + _UP * (TOUCHING / unit)
        is_hit, place, normal, *_ = scene.ray_cast(layer.depsgraph, start, direction, distance=metres / unit)
        return (place, normal) if is_hit else None

    floor, above = cast(spot, -_UP, _ON_FLOOR), cast(spot, _UP, _ON_FLOOR)
    # The spot may lie just under its floor, or inside a slab whose underside is then below it.
    if above and (floor[1].z < 0 if floor else above[1].z > 0):
        floor = above
    if not floor:
        return Eye(name, spot, heading, 0)
    ceiling = cast(floor[0], _UP, EYE_HEIGHT / _HEADROOM)
    lift = _HEADROOM * (ceiling[0] - floor[0]).length * unit if ceiling else EYE_HEIGHT
    return Eye(name, floor[0] + _UP * (lift / unit), heading, lift)


def _refuse_touching(scene: Any, layer: Any, eye: Eye) -> None:
    reach = TOUCHING / metres_per_unit(scene)
    for axis in (Vector((1, 0, 0)), Vector((0, 1, 0)), _UP):
        is_hit, *_, obj, _ = scene.ray_cast(
            layer.depsgraph, eye.place - axis * reach, axis, distance=2 * reach
        )
        if is_hit:
            raise UserError(
                f"{eye.name or 'The spot to capture from'} lies on the surface of {obj.name}.",
                "Move it into the open, or onto the floor where a visitor would stand.",
            )


def show_what_renders(layer: Any) -> None:
    """Rays are cast, and meshes read, in the viewport's scene, which must therefore match the render's."""

    def unhide(each: Any) -> None:
        for child in each.children:
            child.hide_viewport, child.collection.hide_viewport = False, child.collection.hide_render
            unhide(child)

    unhide(layer.layer_collection)
    layer.update()
    for obj in list(layer.objects):
        is_hidden = obj.type not in ("CAMERA", "EMPTY") and not _is_solid(obj, layer)
        # Each assignment has the whole scene sorted again.
        if obj.hide_viewport != is_hidden:
            obj.hide_viewport = is_hidden
        if obj.hide_get(view_layer=layer):
            obj.hide_set(False, view_layer=layer)
    layer.update()


def _is_solid(obj: Any, layer: Any) -> bool:
    """Whether the camera sees a surface of it."""
    if obj.hide_render or not obj.visible_camera or obj.indirect_only_get(view_layer=layer):
        return False
    return not (obj.material_slots and all(_is_fog(slot.material) for slot in obj.material_slots))


def _is_fog(material: Any) -> bool:
    output = cycles_output(material)
    return bool(output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)
