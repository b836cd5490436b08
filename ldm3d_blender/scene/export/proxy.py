"""The export proxy, which goes in a world's place: modifiers applied, with plain materials and JPEGs.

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
from ..world import embedded, material, mesh_object, placement
from ..world.state import KEY
from . import bake, collider

_JPEG_QUALITY = 93
# The fill is only glimpsed, and must leave texture memory for the artist's objects.
_FILL_SIDE = 2048


@dataclass(frozen=True)
class Pictures:
    """Where the JPEGs go, their longest side, and whether their materials are for USD."""

    folder: Path
    side: int
    for_usd: bool

    def material(self, name: str, picture: PIL.Image.Image, side: int) -> Material:
        if (shrink := side / max(picture.size)) < 1:
            size = (max(round(picture.width * shrink), 1), max(round(picture.height * shrink), 1))
            picture = picture.resize(size, PIL.Image.Resampling.LANCZOS, reducing_gap=2)
        path = self.folder / f"ldm3d_{name.lower()}_{len(list(self.folder.iterdir()))}.jpg"
        picture.convert("RGB").save(path, quality=_JPEG_QUALITY, subsampling=0)
        make = material.glowing if self.for_usd else material.unlit
        return make(f"LDM3D {name}", bpy.data.images.load(str(path)))


@dataclass(frozen=True)
class Proxy:
    """The eye is `eye_height` above the origin of `obj`, in that object's own space."""

    world: Object
    obj: Object
    panorama: Material
    fill: Material | None
    eye_height: float


def make(world: Object, source: WorldMesh | None, collection: Collection, pictures: Pictures) -> Proxy:
    """From `source`, or from the world's own mesh if that is None."""
    main, old_fill = material.main(world), material.fill(world)
    color = bake.seen_through(main, pixels.picture(embedded.color_image(world)), pictures.side)
    panorama = pictures.material("Panorama", color, pictures.side)
    fill = None
    if behind := _fill_picture(world, source):
        model = old_fill if old_fill and material.is_adjusted(old_fill) else main
        fill = pictures.material("Fill", bake.seen_through(model, behind, _FILL_SIDE), _FILL_SIDE)
    if source is None:
        swaps = {old_fill: fill, main: panorama}
        materials = [swaps.get(each, each) for each in material.in_slots(world)] or [panorama]
    else:
        materials = [panorama, fill] if fill else [panorama]
    obj = _applied(world, source, collection, materials)
    return Proxy(world, obj, panorama, fill, _put_origin_under_eye(obj, world))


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


def _fill_picture(world: Object, source: WorldMesh | None) -> PIL.Image.Image | None:
    if source is None:
        image = material.picture(material.fill(world))
        return pixels.picture(image) if image else None
    return PIL.Image.fromarray(source.fill) if source.fill is not None and source.is_fill.any() else None


def _applied(
    world: Object, source: WorldMesh | None, collection: Collection, materials: list[Material | None]
) -> Object:
    obj: Any = world.copy()
    obj.name = f"{world.name} VR"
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
    obj.data = mesh
    for name in [each.name for each in mesh.attributes if each.name.startswith("ldm3d_")]:
        mesh.attributes.remove(mesh.attributes[name])
    if len(materials) <= 2:
        # The exporter splits vertices by their normals, which are then thrown away.
        mesh.shade_smooth()
    return cast(Object, obj)
