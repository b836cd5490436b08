"""Showing in EEVEE the shadows that an export will paint: a clear skin over the world's surfaces near props.

EEVEE has no shadow catchers, and the World, which holds the panorama's light, casts no shadows in it.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
import PIL.Image
from bpy.types import Object, Scene
from mathutils import Matrix

from ...imaging.arrays import Floats
from ...imaging.color import quantise, to_srgb
from ...panorama.mesh.contact_shadows import light_left, reached
from ...progress import SILENT
from ..blender import attributes, pixels
from ..blender.context import is_linked, metres_per_unit, remove_if_unused, view_layer
from ..blender.nodes import Graph, tree_of
from ..blender.triangles import triangle_corners, triangle_slots
from ..world import children, material, mesh_object, placement
from ..world.state import is_world
from . import environment_light

# On the skin: a checksum of what its picture shows.
SHOWN = "ldm3d_shadows"
_SIZE, _PICTURE = (1536, 768), "Shadows"
# Only the nearest are previewed, as each takes a moment in which Blender stands still.
_MOST_PROPS = 24
# The skin is this share nearer to the eye than the surface, and so lines up with it from there.
_LIFT = 0.003
_TO_Y_UP = Matrix.Rotation(-np.pi / 2, 4, "X")
# Each prop's shadow, as pixels and their light, so that moving one prop casts only its own again.
_cast: dict[int, tuple[Any, Any]] = {}


def add(scene: Scene, world: Object) -> None:
    if not any(child.get(SHOWN) for child in world.children):
        skin = bpy.data.objects.new("Shadows", bpy.data.meshes.new("Shadows"))
        mesh_object.mesh_of(skin).materials.append(_material())
        # As a catcher it stays out of exports and captures.
        skin[SHOWN], skin.is_shadow_catcher, skin.hide_select, skin.visible_shadow = (
            "nothing",
            True,
            True,
            False,
        )
        world.users_collection[0].objects.link(skin)
        children.attach(skin, world)
    update(scene)


def update(scene: Scene) -> None:
    """Bring the shadows on the visible worlds up to date. It does nothing if no prop has changed."""
    layer: Any = view_layer(scene)
    layer.update()
    for skin in [obj for obj in scene.objects if obj.get(SHOWN) and obj.visible_get(view_layer=layer)]:
        if skin.parent and is_world(skin.parent) and not is_linked(skin):
            _update(skin, skin.parent.evaluated_get(layer.depsgraph), layer.depsgraph, metres_per_unit(scene))


def _update(skin: Object, world: Any, depsgraph: Any, unit: float) -> None:
    to_metres = Matrix.Scale(unit, 4) @ _TO_Y_UP
    toward = (_TO_Y_UP @ environment_light.main_light(world.original))[:]
    points = _moved(mesh_object.positions(world.data), to_metres @ world.matrix_world)
    setting, eye = zlib.crc32(points.tobytes() + repr(toward).encode()), placement.eye(world.original)
    gaps = {key: (each.matrix_world.translation - eye).length for key, each in _casters(depsgraph, setting)}
    keys = set(sorted(gaps, key=gaps.__getitem__)[:_MOST_PROPS])
    if skin[SHOWN] == (shown := str(zlib.crc32(repr(sorted(keys)).encode()))):
        return
    props = {
        key: _moved(mesh_object.positions(each.object.data), to_metres @ each.matrix_world)[
            triangle_corners(each.object.data)
        ]
        for key, each in _casters(depsgraph, setting)
        if key in keys
    }
    corners, uv = _panorama_triangles(world, points)
    near = reached(corners, list(props.values())) if props else np.zeros(len(corners), bool)
    corners, uv = corners[near], uv[near]
    light = np.ones(_SIZE[0] * _SIZE[1], np.float32)
    for key in _cast.keys() - props.keys():
        del _cast[key]
    for key, prop in props.items():
        if key not in _cast:
            left = light_left(corners, uv * (1, -1) + (0, 1), _SIZE, [prop], SILENT, toward).ravel()
            _cast[key] = (darkened := np.flatnonzero(left < 1)), left[darkened]
        light[_cast[key][0]] *= _cast[key][1]
    lifted = corners + _LIFT * (np.array(to_metres @ eye) - corners)
    _cover(skin, _moved(lifted, (to_metres @ world.matrix_world).inverted_safe()), uv)
    _show(skin, PIL.Image.fromarray(quantise(to_srgb(light)).reshape(_SIZE[::-1])))
    skin[SHOWN] = shown


def _casters(depsgraph: Any, setting: int) -> Iterator[tuple[int, Any]]:
    """Each shown prop's checksum and instance. An animated one would leave its shadow behind."""
    shapes: dict[int, int] = {}
    for instance in depsgraph.object_instances:
        obj, own = instance.object, instance.object.original
        is_shadowless = not own.visible_shadow or own.hide_render or own.is_shadow_catcher or is_world(own)
        is_animated = own.animation_data and own.animation_data.action
        # Text and curves come again as instances of their meshes.
        if (
            obj.type == "MESH"
            and obj.data.polygons
            and instance.show_self
            and not (is_shadowless or is_animated)
        ):
            if (mesh := obj.data.as_pointer()) not in shapes:
                shapes[mesh] = zlib.crc32(mesh_object.positions(obj.data).tobytes(), setting)
            yield zlib.crc32(np.array(instance.matrix_world).tobytes(), shapes[mesh]), instance


def _panorama_triangles(world: Any, points: Floats) -> tuple[Floats, Floats]:
    """Corners and texture coordinates of all but the fill, which has a picture of its own."""
    mesh = world.data
    fill = material.fill(world.original)
    fills = [slot for slot, each in enumerate(material.in_slots(world.original)) if fill and each == fill]
    loops = triangle_corners(mesh, "loops")[~np.isin(triangle_slots(mesh), fills)]
    uv = attributes.read(mesh, mesh_object.UV_MAP, "vector", 2)
    return points[mesh_object.corners(mesh)[loops]], uv[loops]


def _cover(skin: Object, corners: Floats, uv: Floats) -> None:
    """`corners` are in the world object's space."""
    mesh: Any = mesh_object.mesh_of(skin)
    # A copy of the stop shares these.
    if mesh.users > 1:
        mesh = skin.data = mesh.copy()
    if skin.active_material and skin.active_material.users > 1:
        skin.active_material = skin.active_material.copy()
    mesh.clear_geometry()
    count = 3 * len(corners)
    mesh.vertices.add(count)
    mesh.loops.add(count)
    mesh.polygons.add(len(corners))
    attributes.write(mesh, "position", "vector", corners.reshape(-1, 3))
    attributes.write(mesh, ".corner_vert", "value", np.arange(count), np.int32)
    mesh.polygons.foreach_set("loop_start", np.arange(0, count, 3, dtype=np.int32))
    if count:
        mesh.uv_layers.new(name=mesh_object.UV_MAP, do_init=False)
        attributes.write(mesh, mesh_object.UV_MAP, "vector", uv.reshape(-1, 2))
    mesh.update(calc_edges=True)
    skin.matrix_parent_inverse = skin.matrix_basis = Matrix.Identity(4)


def _show(skin: Any, picture: PIL.Image.Image) -> None:
    if skin.active_material and (node := skin.active_material.node_tree.nodes.get(_PICTURE)):
        old, node.image = (
            node.image,
            pixels.pack(_PICTURE, pixels.encode(picture, "PNG", compress_level=1), ".png"),
        )
        remove_if_unused(old)


def _material() -> Any:
    """Cycles casts true shadows on the catcher, so there the skin is clear."""
    made: Any = bpy.data.materials.new("Shadows")
    graph = Graph(tree_of(made))
    picture = graph.add("ShaderNodeTexImage", name=_PICTURE, interpolation="Cubic")
    for target, inputs in (("EEVEE", {"Color": picture.outputs["Color"]}), ("CYCLES", {})):
        clear = graph.add("ShaderNodeBsdfTransparent", inputs)
        graph.add("ShaderNodeOutputMaterial", {"Surface": clear.outputs[0]}, target=target)
    graph.arrange()
    made.surface_render_method, made.use_backface_culling = "BLENDED", True
    # For Solid view.
    made.diffuse_color = (0, 0, 0, 0)
    return made


def _moved(points: Any, matrix: Matrix) -> Floats:
    return mesh_object.transformed(points, matrix).astype(np.float32)
