"""The export as a task: its cache, its steps, and a scene that changes under it."""

import bpy
import pytest
from PIL import Image

from ldm3d_blender.api import worlds
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs.protocol import Progress
from ldm3d_blender.jobs.requests import Request
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.scene.world import embedded
from ldm3d_blender.settings import ExportSettings, MeshSettings
from tests.gltf import read_gltf
from tests.scene import stage
from tests.scene.export.exporting import add_cube, finish, snapshot
from tests.scene.export.test_baking import graded, material_of


def test_a_second_export_needs_no_worker_until_the_world_changes(world, tmp_path):
    def jobs(name):
        seen = []
        task = worlds.export(tmp_path / name, ExportSettings("quest2"), MeshSettings("sphere"))
        Runner().run(task, lambda task: seen.append(task.waiting_for))
        return {step.function for step in seen if isinstance(step, Request)}

    stage.paint(embedded.color_image(world), (0.3, 0.2, 0.1))
    assert jobs("first.glb") == {"building.build_mesh", "exporting.encode_pictures"}
    assert jobs("second.glb") == set()
    assert (tmp_path / "first.glb").read_bytes() == (tmp_path / "second.glb").read_bytes()
    stage.paint(embedded.color_image(world), (1, 0, 0))
    assert jobs("third.glb") == {"building.build_mesh", "exporting.encode_pictures"}


def test_the_scene_is_as_it_was_between_steps_so_that_cancel_loses_nothing(scene, world, tmp_path):
    add_cube(size=0.11).data.materials.append(material_of(graded))
    before, stages = snapshot(scene), []

    def watch(step):
        assert snapshot(scene) == before and not (tmp_path / "world.glb").exists()
        stages.extend([step.stage] if isinstance(step, Progress) else [])

    finish(worlds.export(tmp_path / "world.glb", ExportSettings(), None), watch)
    assert stages.count("Baking materials") == 4


def test_a_world_that_arrives_meanwhile_is_exported_too(scene, world, tmp_path):
    def watch(step):
        if step == Progress("Writing the file") and len(scene.objects) == 1:
            stage.add_place(scene, tmp_path / "park", "park")

    finish(worlds.export(tmp_path / "world.glb", ExportSettings(), None), watch)
    assert len(read_gltf(tmp_path / "world.glb")["meshes"]) == 2


def test_a_file_that_appears_meanwhile_is_not_replaced(world, tmp_path):
    path = tmp_path / "world.glb"
    with pytest.raises(UserError):
        finish(worlds.export(path, ExportSettings(), None), lambda step: path.write_bytes(b"theirs"))
    assert path.read_bytes() == b"theirs"


def test_a_bake_is_kept_until_what_it_shows_changes(scene, tmp_path):
    def ramped(graph):
        picture = graph.add("ShaderNodeTexImage", image=image)
        ramp = graph.add("ShaderNodeValToRGB", {0: picture.outputs[0]}, name="Ramp")
        curves = graph.add("ShaderNodeRGBCurve", {"Color": ramp.outputs[0]}, name="Curves")
        return graph.add("ShaderNodeBsdfPrincipled", {"Base Color": curves.outputs[0]})

    def is_baked(name="prop.glb"):
        steps = []
        finish(worlds.export(tmp_path / name, ExportSettings(), None), steps.append)
        return steps.count(Progress("Baking materials", 0, 1)) > 1

    def repaint():
        Image.new("RGB", (2, 2), "red").save(tmp_path / "grey.png")
        image.reload()

    Image.new("RGB", (2, 2), "grey").save(tmp_path / "grey.png")
    image, cube = bpy.data.images.load(str(tmp_path / "grey.png")), add_cube(size=0.13)
    cube.data.materials.append(material_of(ramped))
    nodes = cube.active_material.node_tree.nodes
    assert is_baked("first.glb") and not is_baked()
    assert (tmp_path / "first.glb").read_bytes() == (tmp_path / "prop.glb").read_bytes()
    cube.location.x, cube.name, nodes["Ramp"].location.x = 1, "Moved", 99
    assert not is_baked()
    for change in (
        lambda: setattr(nodes["Ramp"].color_ramp.elements[0], "color", (1, 0, 0, 1)),
        lambda: nodes["Curves"].mapping.curves[3].points.new(0.5, 0.2),
        lambda: setattr(nodes["Curves"].inputs[0], "default_value", 0.5),
        lambda: setattr(nodes["Ramp"], "mute", True),
        lambda: setattr(cube.data.uv_layers[0].data[0], "uv", (0.3, 0.3)),
        lambda: cube.modifiers.new("Twice", "ARRAY"),
        repaint,
        lambda: stage.paint(image, (0, 1, 0)),
        lambda: stage.paint(image, (0, 0, 1)),
    ):
        change()
        assert is_baked()
