"""Two ways to change how the copy of a scene renders: neutral light, and hard surfaces for depth."""

from typing import Any

import bpy
from mathutils import Vector

from ..blender.context import metres_per_unit
from ..blender.nodes import Graph, tree_of
from ..viewport.first_look import use_true_colors

# Toward each sun, and its strength. No two faces of a box come out alike.
_SUNS = (((0.28, -0.47, 0.84), 2.0), ((-0.8, 0.35, -0.3), 0.6))
_AMBIENT, _OCCLUSION_METRES, _SKY = 0.22, 1.0, (0.55, 0.65, 0.8, 1)


def light_neutrally(scene: Any) -> None:
    """Ambient occlusion and two suns without shadows, which reach into a closed room too."""
    for light in bpy.data.lights:
        lamp: Any = light
        lamp.energy = 0
    for toward, strength in _SUNS:
        sun: Any = bpy.data.lights.new("Neutral", "SUN")
        sun.energy, sun.angle, sun.use_shadow = strength, 0, False
        obj = bpy.data.objects.new("Neutral", sun)
        obj.rotation_euler = Vector(toward).to_track_quat("Z", "Y").to_euler()
        scene.collection.objects.link(obj)
    world = scene.world = bpy.data.worlds.new("Neutral")
    graph = Graph(tree_of(world))
    # The sky gives no light, so that indoors and outdoors match.
    is_unscattered = graph.math("SUBTRACT", 1, graph.add("ShaderNodeLightPath").outputs["Is Diffuse Ray"])
    sky = graph.add("ShaderNodeBackground", {"Color": _SKY, "Strength": is_unscattered})
    graph.add("ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
    scene.world.cycles.sampling_method = "NONE"
    scene.world.light_settings.ao_factor = _AMBIENT
    scene.world.light_settings.distance = _OCCLUSION_METRES / metres_per_unit(scene)
    scene.cycles.use_fast_gi, scene.cycles.fast_gi_method, scene.cycles.diffuse_bounces = True, "ADD", 0
    use_true_colors(scene)


def harden(scene: Any, layer: Any) -> None:
    """Remove volumes, and make each point of a surface either clear or opaque.

    Cycles takes depth from a pixel's first sample, which fog or a veil would otherwise stop by chance.
    """
    scene.world, layer.use_volumes = None, False
    trees: Any = [material.node_tree for material in bpy.data.materials if material.node_tree]
    for tree in [*trees, *(group for group in bpy.data.node_groups if group.type == "SHADER")]:
        graph = Graph(tree)
        for node in list(tree.nodes):
            if node.type == "MIX_SHADER":
                _round(graph, node.inputs[0])
            elif node.type == "BSDF_PRINCIPLED":
                _round(graph, node.inputs["Alpha"])
            elif node.type == "ADD_SHADER":
                _drop_sheen(tree, [link for link in tree.links if link.to_node == node])
            elif node.type == "OUTPUT_MATERIAL" and node.inputs["Volume"].links:
                tree.links.remove(node.inputs["Volume"].links[0])
                if not node.inputs["Surface"].links:
                    tree.links.new(graph.add("ShaderNodeBsdfTransparent").outputs[0], node.inputs["Surface"])


def _drop_sheen(tree: Any, links: list[Any]) -> None:
    """What is added to a clear shader hides nothing."""
    others = [link for link in links if link.from_node.type != "BSDF_TRANSPARENT"]
    for link in others if len(others) < len(links) else ():
        tree.links.remove(link)


def _round(graph: Graph, socket: Any) -> None:
    if socket.links or 0 < socket.default_value < 1:
        value = socket.links[0].from_socket if socket.links else socket.default_value
        graph.tree.links.new(graph.math("ROUND", value), socket)
