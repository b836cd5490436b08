"""The export proxy, which goes in a world's place: its modifiers applied, as an unlit GLB of its own.

It is evaluated in a scratch scene and written from arrays, which leaves the artist's scene alone.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ...gltf import merge
from ...gltf.geometry import add_primitive, moved
from ...gltf.glb import Glb, Json
from ...gltf.nodes import Y_UP
from ...panorama.mesh.world_mesh import WorldMesh
from ...settings import MeshSettings
from ..blender import attributes
from ..blender.context import scene_of, scratch_data
from ..blender.triangles import triangle_corners, triangle_slots
from ..world import material, mesh_object, placement
from . import collider

# The roles of a world's pictures. The names of their materials begin so.
PANORAMA, FILL = "LDM3D Panorama", "LDM3D Fill"
# Linear and mipmapped. It repeats sideways only, or pole would bleed into pole.
_SAMPLER = {"magFilter": 9729, "minFilter": 9987, "wrapS": 10497, "wrapT": 33071}
# For the viewers that know no naming convention.
_INVISIBLE = {
    "name": "LDM3D Collider",
    "alphaMode": "MASK",
    "pbrMetallicRoughness": {"baseColorFactor": [0] * 4},
}


@dataclass(frozen=True)
class Proxy:
    """`glb` has the world's mesh, then any collider, and no nodes yet.

    Viewers start at a node's origin, which the artist may have moved, so the meshes are about `origin` in the
    object's space. The eye is `eye_height` above it, and one of the panorama's metres is `size` long.
    """

    glb: Glb
    origin: Vector
    eye_height: float
    size: float


def make(world: Object, source: WorldMesh | None, with_collider: bool) -> Proxy:
    """From `source`, or from the world's own mesh if that is None. Call `put_pictures` on its GLB."""
    frame, built_height = placement.local_frame(world), mesh_object.eye_height(mesh_object.mesh_of(world))
    eye = frame @ Vector((0, 0, built_height))
    height = (eye - frame.translation).length
    glb, origin, primitives = merge.empty(), eye - Vector((0, 0, height)), []
    glb.document |= {"samplers": [_SAMPLER], "extensionsUsed": ["KHR_materials_unlit"]}
    with scratch_data():
        evaluated, depsgraph, roles = _evaluated(world, source)
        (vertices, uv, faces), slots = _split_by_uv(evaluated.data), triangle_slots(evaluated.data)
        points = moved(mesh_object.positions(evaluated.data) - np.array(origin, np.float32), Y_UP)[vertices]
        for role in (PANORAMA, FILL):
            own = faces[np.isin(slots, [index for index, each in enumerate(roles) if each == role])]
            if len(own):
                is_used = np.bincount(own.ravel(), minlength=len(points)) > 0
                arrays = {"POSITION": points[is_used], "TEXCOORD_0": uv[is_used]}
                primitive = add_primitive(glb, (np.cumsum(is_used) - 1)[own], arrays)
                primitives.append(primitive | {"material": glb.add("materials", _unlit(glb, role))})
        glb.document["meshes"] = [{"primitives": primitives}] if primitives else []
        if with_collider and primitives:
            corners, faces = collider.build(BVHTree.FromObject(evaluated.original, depsgraph), eye)
            primitive = add_primitive(glb, faces, {"POSITION": moved((corners - origin).astype("f4"), Y_UP)})
            glb.add("meshes", {"primitives": [primitive | {"material": glb.add("materials", _INVISIBLE)}]})
    return Proxy(glb, origin, height, height / built_height)


def put_pictures(glb: Glb, jpegs: dict[str, Path]) -> None:
    for image in glb.all("images"):
        image["bufferView"] = glb.add_view(jpegs[image["name"]].read_bytes())


def _unlit(glb: Glb, role: str) -> Json:
    texture = {"sampler": 0, "source": glb.add("images", {"name": role, "mimeType": "image/jpeg"})}
    shading = {"baseColorTexture": {"index": glb.add("textures", texture)}, "metallicFactor": 0}
    extras = {"extras": {"ldm3d_panorama": True}} if role == PANORAMA else {}
    return {"name": role, "pbrMetallicRoughness": shading, "extensions": {"KHR_materials_unlit": {}}} | extras


def _evaluated(world: Any, source: WorldMesh | None) -> tuple[Any, Any, list[str | None]]:
    """A scratch copy, its depsgraph, and each slot's role. Faces in other materials go with the props."""
    obj, main, fill = world.copy(), material.main(world), material.fill(world)
    obj.animation_data_clear()
    obj.constraints.clear()
    obj.parent, obj.matrix_world, obj.hide_viewport = None, world.matrix_world, False
    if source:
        obj.data = mesh_object.build(
            "LDM3D", source, MeshSettings(), applied=mesh_object.applied_frame(world)
        )
        for each in (main, fill := bpy.data.materials.new(FILL)):
            obj.data.materials.append(each)
        for slot in obj.material_slots:
            slot.link = "DATA"
    else:
        world.update_from_editmode()
        obj.data = world.data.copy()
    for each in obj.modifiers:
        each.show_viewport = each.show_render
    stage: Any = bpy.data.scenes.new("LDM3D Export")
    stage.frame_current = scene_of(world).frame_current
    stage.collection.objects.link(obj)
    stage.view_layers[0].update()
    evaluated = obj.evaluated_get(depsgraph := stage.view_layers[0].depsgraph)
    roles = {fill or FILL: FILL, main: PANORAMA}
    shown = [each and each.original for each in material.in_slots(evaluated)] or [main]
    return evaluated, depsgraph, [roles.get(each) for each in shown]


def _split_by_uv(mesh: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """A vertex and its texture coordinates for each pair that occurs, and triangles of those."""
    corners = mesh_object.corners(mesh)
    name = next((each.name for each in mesh.uv_layers if each.active_render), "")
    uv = attributes.read(mesh, name, "vector", 2) if name else np.zeros((len(corners), 2), np.float32)
    uv[:, 1] = 1 - uv[:, 1]
    first = np.zeros((len(mesh.vertices), 2), np.float32)
    first[corners] = uv
    # Only the few corners on a seam are sorted.
    is_other = (first[corners] != uv).any(axis=1)
    others, which = np.unique(np.column_stack([corners[is_other], uv[is_other]]), axis=0, return_inverse=True)
    corners[is_other] = len(first) + which.ravel()
    vertices = np.concatenate([np.arange(len(first)), others[:, 0].astype(int)])
    faces = corners[triangle_corners(mesh, "loops")]
    return vertices, np.vstack([first, others[:, 1:]]).astype(np.float32), faces
