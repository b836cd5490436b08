"""Baking and rendering with Cycles. This runs in a second Blender, whose data it may alter."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import PIL.Image

from ...imaging.arrays import Floats
from ..blender import pixels
from ..blender.context import windows
from ..blender.nodes import Graph, tree_of


def new_scene() -> Any:
    """An empty one at the same frame, which is shown."""
    scene: Any = bpy.data.scenes.new("LDM3D")
    scene.frame_current, scene.render.engine = windows()[0].scene.frame_current, "CYCLES"
    scene.cycles.use_denoising = False
    return show(scene)


def show(scene: Any) -> Any:
    windows()[0].scene = scene
    return scene


def show_only(objects: list[Any], scene: Any) -> None:
    for other in list(scene.collection.objects):
        scene.collection.objects.unlink(other)
    for obj in set(objects):
        scene.collection.objects.link(obj)


def select_only(obj: Any) -> None:
    """As the only object in the scene that is shown."""
    show_only([obj], scene := windows()[0].scene)
    obj.select_set(True)
    scene.view_layers[0].objects.active = obj


def bake(obj: Any, target: Any, kind: Any = "EMIT", samples: int = 1, margin: int = 0) -> None:
    """Into the image `target`, on the active UV map. Each material gets a node."""
    for nodes in (material.node_tree.nodes for material in obj.data.materials):
        for node in nodes:
            node.select = False
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select = target, True
    select_only(obj)
    scene: Any = bpy.context.scene
    scene.cycles.samples = samples
    bpy.ops.object.bake(type=kind, margin=margin, margin_type="EXTEND", use_clear=False)


def bake_values(
    obj: Any, size: tuple[int, int], kind: str = "EMIT", samples: int = 1, margin: int = 0
) -> Floats:
    """Linear (height, width, 4), with no alpha where nothing was baked."""
    image: Any = bpy.data.images.new("LDM3D Baked", *size, alpha=True, float_buffer=True, is_data=True)
    image.generated_color = (0, 0, 0, 0)
    bake(obj, image, kind, samples, margin)
    values = pixels.raw(image)
    bpy.data.images.remove(image)
    return values


def canvas(materials: list[Any]) -> Any:
    """An object with a square for each material, side by side in its UV map."""
    mesh: Any = bpy.data.meshes.new("LDM3D Canvas")
    square, count = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]), len(materials)
    points = np.vstack([square + np.array((number, 0, 0)) for number in range(count)]) / (count, 1, 1)
    mesh.from_pydata(points.tolist(), [], np.arange(4 * count).reshape(-1, 4).tolist())
    mesh.uv_layers.new().data.foreach_set("uv", points[:, :2].ravel())
    for face, material in zip(mesh.polygons, materials, strict=True):
        mesh.materials.append(material)
        face.material_index = face.index
    return bpy.data.objects.new(mesh.name, mesh)


def add_camera(scene: Any) -> Any:
    """For `photograph`."""
    scene.camera = bpy.data.objects.new("LDM3D", bpy.data.cameras.new("LDM3D"))
    scene.collection.objects.link(scene.camera)
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    scene.render.image_settings.file_format, scene.render.image_settings.color_mode = "TARGA_RAW", "RGBA"
    return scene.camera.data


def set_sky(scene: Any, color: Callable[[Graph], Any]) -> None:
    """`color` gives a socket or a constant."""
    scene.world = bpy.data.worlds.new("LDM3D")
    graph = Graph(tree_of(scene.world))
    sky = graph.add("ShaderNodeBackground", {"Color": color(graph)})
    graph.add("ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
    scene.world.cycles.sampling_method = "NONE"


def photograph(scene: Any) -> list[PIL.Image.Image]:
    """An RGBA picture for each eye."""
    with tempfile.TemporaryDirectory(dir=bpy.app.tempdir) as folder:
        show(scene).render.filepath = f"{folder}/view"
        bpy.ops.render.render(write_still=True)
        return [pixels.open_picture(each.read_bytes()) for each in sorted(Path(folder).iterdir())]
