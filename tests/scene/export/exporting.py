"""Exporting a scene in tests: with given meshes, and with the worker's part done in this process."""

import secrets
from unittest.mock import Mock, patch

import bpy

from ldm3d_blender.api.worlds import exporting
from ldm3d_blender.jobs.protocol import find
from ldm3d_blender.jobs.requests import Request
from ldm3d_blender.scene.world.arrival import Destination
from ldm3d_blender.settings import MeshSettings
from tests.scene import stage


def export(scene, path, settings, meshes):
    """A world that is not in `meshes` goes with its own, if that is empty; else it must be edited."""

    def mesh_for(world, _):
        return meshes[world]
        yield

    call = secrets.token_hex()
    with (
        Destination(scene.session_uid, scene.name, ()).entered(),
        patch.multiple(exporting, mesh_for=mesh_for, fingerprint=lambda world: call + world.name),
    ):
        return finish(exporting.export(path, settings, MeshSettings() if meshes else None))


def finish(steps, watch=lambda step: None):
    answer = None
    try:
        while True:
            watch(step := steps.send(answer))
            answer = None
            if isinstance(step, Request):
                answer = find(f"worker.{step.function}")(Mock(), *step.arguments, **step.keywords)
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
