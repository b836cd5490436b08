"""Scenes to capture, built in Blender from the blocks that `rooms` can ray-trace."""

import bpy
import numpy as np

from ldm3d_blender.scene.blender.nodes import Graph, tree_of


def material(surface=None, volume=None):
    """`surface` and `volume` each make a shader's socket in a graph."""
    made = bpy.data.materials.new("Material")
    graph = Graph(tree_of(made))
    parts = {"Surface": surface, "Volume": volume}
    graph.add("ShaderNodeOutputMaterial", {name: make(graph) for name, make in parts.items() if make})
    return made


def shader(kind, **inputs):
    return lambda graph: graph.add(f"ShaderNode{kind}", inputs).outputs[0]


def add_block(block, wearing=None, unit=1, name="Block"):
    low, high = np.array([block.low, block.high]) / unit
    bpy.ops.mesh.primitive_cube_add(size=1, location=(low + high) / 2)
    obj = bpy.context.object
    obj.scale, obj.name = high - low, name
    obj.data.materials.append(wearing)
    return obj


def add_marker(name, place, is_camera=False, rotation=(0, 0, 0)):
    obj = bpy.data.objects.new(name, bpy.data.cameras.new(name) if is_camera else None)
    obj.location, obj.rotation_euler = place, np.radians(rotation)
    bpy.context.scene.collection.objects.link(obj)
    return obj
