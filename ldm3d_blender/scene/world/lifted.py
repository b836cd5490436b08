"""A thing that was lifted out of a world, as an ordinary object."""

from typing import Any

import bpy
from bpy.types import Object
from mathutils import Matrix

from ...panorama.objects.prop import Prop
from ..blender import attributes, pixels
from ..blender.context import scene_of
from . import children, material, mesh_object, placement
from .destination import select_only

NAME = "Lifted Object"
_MARK = "ldm3d_lifted"


def add_prop(world: Object, prop: Prop) -> Object:
    """Selected, where it stood, and following the world as a child."""
    mesh: Any = bpy.data.meshes.new(NAME)
    mesh.from_pydata(prop.points.tolist(), [], prop.quads.tolist(), shade_flat=False)
    mesh.uv_layers.new(name=mesh_object.UV_MAP, do_init=False)
    attributes.write(mesh, mesh_object.UV_MAP, "vector", prop.uv[prop.quads])
    # Its picture already holds the room's light.
    mesh.materials.append(material.unlit(NAME, pixels.pack(NAME, prop.texture, ".png"), clamp=False))
    obj = bpy.data.objects.new(NAME, mesh)
    obj[_MARK] = True
    obj.matrix_basis = placement.floor_frame(world) @ Matrix.Translation(prop.foot.tolist())
    world.users_collection[0].objects.link(obj)
    children.attach(obj, world)
    select_only(scene_of(world), obj)
    return obj


def is_lifted(obj: Object) -> bool:
    return bool(obj.get(_MARK))
