"""Materials for measuring depth, in the copy of a scene."""

from typing import Any

import bpy

from ..blender.nodes import Graph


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
