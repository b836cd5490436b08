"""The export proxy, which goes in a world's place: modifiers applied, with plain materials.

All that is made here is scratch data, which the caller removes.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import bpy
import PIL.Image
from bpy.types import Collection, Material, Object
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ...panorama.mesh.world_mesh import WorldMesh
from ...settings import MeshSettings
from ..blender import pixels
from ..viewport import paint_map
from ..world import material, mesh_object, placement
from ..world.state import KEY
from . import collider
from .contents import Placed

# The roles of a world's pictures, which are also the names of their materials in a GLB.
PANORAMA, FILL = "LDM3D Panorama", "LDM3D Fill"
Jpegs = dict[str, Path]


@dataclass(frozen=True)
class Proxy:
    """The eye is `eye_height` above the origin of `obj`, in that object's own space.

    There, one of the panorama's metres is `size` long, and its centre lies `heading` radians left of +Y.
    """

    obj: Object
    materials: dict[str, Material]
    has_other_materials: bool
    eye_height: float
    size: float
    heading: float


def make(
    placed: Placed, source: WorldMesh | None, collection: Collection, for_usd: Jpegs | None = None
) -> Proxy:
    """From `source`, or from the world's own mesh if that is None. For glTF, pictures are placeholders."""
    world, old_fill = placed.world, material.fill(placed.world)
    has_fill = source.fill is not None and source.is_fill.any() if source else material.picture(old_fill)
    ours = {role: _material(role, for_usd) for role in (PANORAMA, FILL)[: 1 + bool(has_fill)]}
    materials: list[Material | None] = list(ours.values())
    if source is None and world.material_slots:
        swaps = {old_fill: ours.get(FILL), material.main(world): ours[PANORAMA]}
        materials = [swaps.get(each, each) for each in material.in_slots(world)]
    obj = _applied(placed, source, collection, materials)
    has_others = any(each not in ours.values() for each in material.in_slots(obj))
    if not has_others:
        mesh_object.mesh_of(obj).shade_smooth()
    height = _put_origin_under_eye(obj, world)
    size = height / mesh_object.eye_height(mesh_object.mesh_of(world))
    return Proxy(obj, ours, has_others, height, size, placement.heading(placement.local_frame(world)))


def _material(role: str, for_usd: Jpegs | None) -> Material:
    if for_usd:
        return material.glowing(role, bpy.data.images.load(str(for_usd[role])))
    # Two colours, or the exporter might write one picture for both.
    placeholder = PIL.Image.new("RGB", (1, 1), "white" if role == PANORAMA else "black")
    return material.unlit(role, pixels.pack(role, pixels.encode(placeholder, "JPEG"), ".jpg"))


def add_collider(proxy: Proxy, collection: Collection) -> Object:
    surface = BVHTree.FromObject(proxy.obj, bpy.context.evaluated_depsgraph_get())
    name = f"LDM3D{collider.SUFFIX}"
    obj = bpy.data.objects.new(name, collider.build(name, surface, Vector((0, 0, proxy.eye_height))))
    collection.objects.link(obj)
    obj.parent = proxy.obj
    return obj


def _put_origin_under_eye(obj: Object, world: Object) -> float:
    """Viewers start at the origin, which the artist may have moved. Returns the eye's height above it."""
    frame = placement.local_frame(world)
    eye = frame @ Vector((0, 0, mesh_object.eye_height(mesh_object.mesh_of(world))))
    height: float = (eye - frame.translation).length
    if (origin := eye - Vector((0, 0, height))).length > 1e-4 * height:
        mesh_object.mesh_of(obj).transform(Matrix.Translation((-origin)[:]))
        obj.delta_location += obj.matrix_basis.to_3x3() @ origin
    return height


def _applied(
    placed: Placed, source: WorldMesh | None, collection: Collection, materials: list[Material | None]
) -> Object:
    world = placed.world
    obj: Any = world.copy()
    # Not the world's own name, which may give its prompt away.
    obj.name = "LDM3D World"
    if placed.instance is not None:
        obj.animation_data_clear()
        obj.constraints.clear()
        obj.parent, obj.matrix_world = None, placed.instance
    del obj[KEY]
    if source:
        obj.data = mesh_object.build(
            obj.name, source, MeshSettings(), applied=mesh_object.applied_frame(world)
        )
    else:
        obj.data = mesh_object.mesh_of(world).copy()
    paint_map.remove(obj.data)
    for slot in obj.material_slots:
        slot.link = "DATA"
    for index, each in enumerate(materials):
        if index < len(obj.data.materials):
            obj.data.materials[index] = each
        else:
            obj.data.materials.append(each)
    for each in obj.modifiers:
        each.show_viewport = each.show_render
    collection.objects.link(obj)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    mesh = bpy.data.meshes.new_from_object(obj.evaluated_get(depsgraph))
    obj.modifiers.clear()
    obj.data, mesh.name = mesh, obj.name
    for name in [each.name for each in mesh.attributes if each.name.startswith("ldm3d_")]:
        mesh.attributes.remove(mesh.attributes[name])
    return cast(Object, obj)
