"""Small worlds in a real Blender scene, and ways to look at the result."""

from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.rgbd import Facts, Origin
from ldm3d_blender.panorama.shape.stored import StoredShape
from ldm3d_blender.progress import SILENT
from ldm3d_blender.scene.blender import pixels
from ldm3d_blender.scene.blender.context import scratch_data
from ldm3d_blender.scene.blender.nodes import Graph, tree_of
from ldm3d_blender.scene.world import mesh_object
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import MeshSettings
from ldm3d_blender.worker.building import for_blender
from tests.panorama import rooms

SPHERE, LAYERED = MeshSettings(mesh="sphere"), MeshSettings(triangles=5000)
PROMPT = 'a <b>"sunlit"</b> café'


@cache
def place(kind="room", seed=0):
    """Colour and metres."""
    return getattr(rooms, kind)(seed).render(256)


def sphere(kind="room", seed=0, **changes):
    return uv_sphere(replace(rooms.distance_map(place(kind, seed)[1]), **changes), 4000)


@cache
def layered(kind="room", seed=0):
    color, distance = place(kind, seed)
    mesh = layered_mesh(color, rooms.distance_map(distance), LAYERED, SILENT)
    # The array is kept, to compare with.
    return replace(for_blender(mesh), fill=mesh.fill)


def save_place(folder, kind="room", seed=0, **changes):
    rgbd = rooms.metric_rgbd(*place(kind, seed))
    shape = StoredShape.of(rooms.distance_map(place(kind, seed)[1]), rgbd.depth)
    origin = changes.get("origin", Origin("generate", "Café", PROMPT))
    store.save(replace(rgbd, **{"origin": origin, "facts": Facts(origin.prompt)} | changes), folder, shape)
    return folder


def add_place(scene, folder, kind="room", **changes):
    return add_world(scene, save_place(folder, kind, **changes), sphere(kind), SPHERE)


def evaluated(obj):
    """Vertex positions after the modifiers."""
    return mesh_object.positions(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data)


def activate(obj):
    for each in bpy.context.view_layer.objects:
        each.select_set(False)
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj


def paint(image, color):
    """Over the top half, left unsaved as a brush leaves it."""
    values = np.array(image.pixels[:], np.float32).reshape(-1, 4)
    values[len(values) // 2 :] = (*color, 1)
    image.pixels.foreach_set(values.ravel())


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))


def inventory():
    kinds = ("objects", "meshes", "materials", "images", "collections", "node_groups", "scenes", "worlds")
    kinds += ("actions",)
    return {kind: {(each.name, each.use_fake_user) for each in getattr(bpy.data, kind)} for kind in kinds}


def render(scene, folder, size=(64, 64), samples=1):
    """Linear RGB through Cycles, row 0 on top."""
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = samples, False, 0.01
    if scene.world:
        scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 64
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(folder / "render.exr")
    bpy.ops.render.render(write_still=True)
    with scratch_data():
        return pixels.raw(bpy.data.images.load(str(folder / "render.exr")))[..., :3]


def see_all_round(camera):
    camera.data.type, camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"


def textured(name, image):
    """A Principled material with `image` as its base colour."""
    material = bpy.data.materials.new(name)
    graph = Graph(tree_of(material))
    color = graph.add("ShaderNodeTexImage", image=image, name="Color").outputs["Color"]
    shader = graph.add("ShaderNodeBsdfPrincipled", {"Base Color": color}, name="Shader")
    graph.add("ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]}, name="Output")
    return material
