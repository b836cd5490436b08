"""Colour adjustments in a world's material, baked into its picture, since a GLB has no nodes."""

from typing import Any

import bpy
import PIL.Image
from bpy.types import Material

from ...errors import UserError
from ..blender import pixels
from ..blender.context import scratch_scene
from ..world import material


def seen_through(model: Material | None, picture: PIL.Image.Image, side: int) -> PIL.Image.Image:
    """`picture` as the material `model` would show it; if that changes it, at most `side` pixels across."""
    if model is None or not material.is_adjusted(model) or not material.picture_node(model):
        return picture
    picture.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
    with scratch_scene() as scene:
        shown = pixels.pack("LDM3D Source", pixels.encode(picture, "PNG", compress_level=0), ".png")
        baked = bpy.data.images.new("LDM3D Baked", *picture.size)
        _add_canvas(scene, material.fill_like(model, "LDM3D Bake", shown), baked)
        try:
            _bake(scene)
        except (RuntimeError, TypeError) as error:
            raise UserError(
                f"The colour adjustments in the material {model.name} could not be baked: {error}",
                "Enable the Cycles add-on, or mute the adjustments.",
            ) from error
        return pixels.picture(baked)


def _add_canvas(scene: Any, look: Any, target: Any) -> None:
    """A square that covers the whole picture once."""
    mesh: Any = bpy.data.meshes.new("LDM3D Canvas")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [], [(0, 1, 2, 3)])
    mesh.uv_layers.new().data.foreach_set("uv", (0, 0, 1, 0, 1, 1, 0, 1))
    mesh.materials.append(look)
    node = look.node_tree.nodes.new("ShaderNodeTexImage")
    node.image, node.select = target, True
    look.node_tree.nodes.active = node
    canvas = bpy.data.objects.new(mesh.name, mesh)
    scene.collection.objects.link(canvas)
    canvas.select_set(True)
    scene.view_layers[0].objects.active = canvas


def _bake(scene: Any) -> None:
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    bpy.ops.object.bake(type="EMIT", margin=0)
