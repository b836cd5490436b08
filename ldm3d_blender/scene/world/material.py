"""A world's materials: a picture as emission, wired the way that Blender's glTF exporter reads as unlit."""

from typing import Any, cast

import bpy
from bpy.types import Image, Material, Object

from ..blender.nodes import Graph, tree_of, upstream

PICTURE = "LDM3D Picture"
IS_FILL = "ldm3d_fill"
# Half a row of LDM3D's own output. The picture must repeat sideways, which would blend pole into pole.
_POLE_MARGIN = 1 / 1024
_PLAIN_NODES = ("EMISSION", "MIX_SHADER", "LIGHT_PATH", "TEX_IMAGE", "TEX_COORD", "UVMAP", "REROUTE")


def unlit(name: str, image: Image, clamp: bool = True) -> Material:
    """`clamp` is for a panorama's poles. The export would have to bake a prop that had it."""
    material, graph, color = _with_picture(name, image, clamp)
    emission = graph.add("ShaderNodeEmission", {"Color": color}).outputs[0]
    is_camera = graph.add("ShaderNodeLightPath").outputs["Is Camera Ray"]
    return _finish(
        material, graph, graph.add("ShaderNodeMixShader", {0: is_camera, 1: emission, 2: emission})
    )


def glowing(name: str, image: Image) -> Material:
    """The same look for USD, whose only portable shader is a Principled one."""
    material, graph, color = _with_picture(name, image, clamp=False)
    inputs = {"Base Color": (0, 0, 0, 1), "Roughness": 1, "Specular IOR Level": 0, "IOR": 1}
    inputs |= {"Emission Color": color, "Emission Strength": 1}
    return _finish(material, graph, graph.add("ShaderNodeBsdfPrincipled", inputs))


def main(world: Object) -> Material | None:
    return next((each for each in in_slots(world) if each and not each.get(IS_FILL)), None)


def fill(world: Object) -> Material | None:
    return next((each for each in in_slots(world) if each and each.get(IS_FILL)), None)


def in_slots(obj: Object) -> list[Material | None]:
    return [slot.material for slot in obj.material_slots]


def picture_node(material: Material | None) -> Any:
    """The Image Texture node that shows the panorama: ours, or the one the artist wired in its place."""
    shown = [node for node in _surface_nodes(material) if node.type == "TEX_IMAGE" and node.image]
    return min(shown, key=lambda node: node.name != PICTURE, default=None)


def is_ours(material: Material) -> bool:
    """Whether it was made for a world, and so named after one."""
    return bool(material.node_tree and PICTURE in material.node_tree.nodes)


def picture(material: Material | None) -> Image | None:
    node = picture_node(material)
    return node.image if node else None


def is_adjusted(material: Material) -> bool:
    """Whether the artist's nodes make the emitted colour differ from the picture's."""
    nodes = [node for node in _surface_nodes(material) if not node.mute]
    emissions = [node for node in nodes if node.type == "EMISSION"]
    dimmed = any(node.inputs["Strength"].default_value != 1 for node in emissions)
    return bool(emissions) and (dimmed or not all(map(_leaves_color_alone, nodes)))


def fill_like(model: Material | None, name: str, image: Image) -> Material:
    """A new fill material that keeps the artist's changes to `model`."""
    if model and picture_node(model):
        material = cast(Material, model.copy())
        material.name = name
        picture_node(material).image = image
    else:
        material = unlit(name, image)
    material[IS_FILL] = True
    return material


def never_sample_as_lamp(material: Material) -> None:
    """Sampling every triangle as a lamp makes Cycles four times slower, and noisier."""
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"


def _leaves_color_alone(node: Any) -> bool:
    if node.type == "VECT_MATH":
        # Ours clamp the texture coordinates; one that comes after the picture tints it.
        return all(each.type != "TEX_IMAGE" for socket in node.inputs for each in upstream(socket))
    return node.type in _PLAIN_NODES


def _surface_nodes(material: Material | None) -> list[Any]:
    tree: Any = material.node_tree if material else None
    output = tree.get_output_node("ALL") if tree else None
    return list(upstream(output.inputs["Surface"])) if output else []


def _with_picture(name: str, image: Image, clamp: bool) -> tuple[Material, Graph, Any]:
    material = bpy.data.materials.new(name)
    graph = Graph(tree_of(material))
    inputs = {}
    if clamp:
        uv = graph.vector("MAXIMUM", graph.add("ShaderNodeUVMap").outputs[0], (-1e6, _POLE_MARGIN, 0))
        inputs["Vector"] = graph.vector("MINIMUM", uv, (1e6, 1 - _POLE_MARGIN, 0))
    node = graph.add("ShaderNodeTexImage", inputs, name=PICTURE, image=image)
    graph.tree.nodes.active = node
    return material, graph, node.outputs["Color"]


def _finish(material: Material, graph: Graph, shader: Any) -> Material:
    graph.add("ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    graph.arrange()
    material.use_backface_culling = True
    never_sample_as_lamp(material)
    return material
