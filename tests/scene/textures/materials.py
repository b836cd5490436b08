"""Small textured objects."""

import bpy

from ldm3d_blender.scene.blender.nodes import Graph
from tests.scene import stage


def blank(name, is_data=False):
    return bpy.data.images.new(name, 6, 4, is_data=is_data)


def wearing(color):
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(stage.textured(color.name, color))
    return bpy.context.object


def wire(obj, image, through, source, node, target):
    graph = Graph(obj.active_material.node_tree)
    texture = graph.add("ShaderNodeTexImage", image=image)
    middle = graph.add(through, {source: texture.outputs["Color"]})
    graph.tree.links.new(middle.outputs[0], graph.tree.nodes[node].inputs[target])
    return texture
