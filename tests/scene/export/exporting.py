"""Exporting a scene in tests: with given meshes, and with the worker's part done in this process."""

import secrets
from dataclasses import replace
from unittest.mock import Mock, patch

import bpy
from PIL import Image

from ldm3d_blender.api.worlds import exporting
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs.protocol import find
from ldm3d_blender.jobs.requests import Request
from ldm3d_blender.scene.blender.nodes import Graph, tree_of
from ldm3d_blender.scene.world.destination import Destination
from ldm3d_blender.settings import MeshSettings
from tests.scene import stage


def export(scene, path, settings, meshes, check=False):
    """A world that is not in `meshes` goes with its own, if that is empty; else it must be edited."""

    def mesh_for(world, _):
        return meshes[world]
        yield

    call = secrets.token_hex()
    with (
        Destination(scene.session_uid, scene.name, ()).entered(),
        patch.multiple(
            exporting, CHECK_SECONDS=600, mesh_for=mesh_for, fingerprint=lambda world: call + world.name
        ),
    ):
        return finish(
            exporting.export(path, replace(settings, check=check), MeshSettings() if meshes else None)
        )


# A worker lifts Pillow's limit for its whole process, and this one goes on to other tests.
@patch.object(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
def finish(steps, watch=lambda step: None):
    answer = None
    try:
        while True:
            watch(step := steps.throw(answer) if isinstance(answer, UserError) else steps.send(answer))
            answer = None
            if isinstance(step, Request):
                try:
                    answer = find(f"worker.{step.function}")(Mock(), *step.arguments, **step.keywords)
                except UserError as error:
                    answer = error
    except StopIteration as end:
        return end.value


def snapshot(scene):
    objects = [
        (obj.name, obj.mode, obj.select_get(), obj.hide_select, obj.visible_get(), obj.data)
        for obj in scene.objects
    ]
    return stage.inventory(), objects, bpy.context.object, bpy.context.scene, scene.frame_current


def add_cube(name="Crate", picture=None, **placing):
    bpy.ops.mesh.primitive_cube_add(**placing)
    cube = bpy.context.object
    cube.name = name
    if picture:
        cube.data.materials.append(stage.textured(name, bpy.data.images.load(str(picture))))
    return cube


def names(gltf):
    return sorted(node["name"] for node in gltf["nodes"])


def material_of(build, name="Stone"):
    material = bpy.data.materials.new(name)
    graph = Graph(tree_of(material))
    graph.add("ShaderNodeOutputMaterial", {"Surface": build(graph).outputs[0]})
    return material


def height(graph):
    """From 0 at the bottom of the object to 1 at its top, which no UV map gives."""
    return graph.add(
        "ShaderNodeSeparateXYZ", {0: graph.add("ShaderNodeTexCoord").outputs["Generated"]}
    ).outputs[2]


def graded(graph):
    rise = height(graph)
    inputs = {"Base Color": graph.combine(rise, 0.2, 0), "Roughness": rise, "Metallic": 1}
    inputs |= {"Emission Color": graph.combine(0, 0, rise), "Emission Strength": 4}
    return graph.add("ShaderNodeBsdfPrincipled", inputs)


def principled(graph, color, **others):
    return graph.add("ShaderNodeBsdfPrincipled", {"Base Color": color} | others)


def slide(owner, axis=0):
    for frame in (1, 10):
        owner.keyframe_insert("location", frame=frame)
        owner.location[axis] += 1
    bpy.context.scene.frame_set(1)
    return owner


def geometry_nodes(obj, build):
    """`build` takes the graph and the object's own geometry, and gives the node of the result."""
    group = obj.modifiers.new("Nodes", "NODES").node_group = bpy.data.node_groups.new(
        "Nodes", "GeometryNodeTree"
    )
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    graph = Graph(group)
    graph.add("NodeGroupOutput", {0: build(graph, graph.add("NodeGroupInput").outputs[0]).outputs[0]})
    return obj
