"""The export as a task: its cache, its steps, and a scene that changes under it."""

import tempfile

import bpy
import psutil
import pytest
from PIL import Image

from ldm3d_blender.api import worlds
from ldm3d_blender.api.worlds import exporting
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs.protocol import Progress
from ldm3d_blender.jobs.requests import Request
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.scene.export.props import fingerprint
from ldm3d_blender.scene.world import embedded
from ldm3d_blender.settings import ExportSettings, MeshSettings
from tests.gltf import read_gltf
from tests.scene import stage
from tests.scene.export.exporting import add_cube, finish, graded, material_of, names, slide, snapshot
from tests.waiting import is_gone, wait_until

UNCHECKED = ExportSettings(check=False)


@pytest.fixture(autouse=True)
def empty_cache():
    """Exports share one for the life of the process."""
    exporting._cache.cache_clear()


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


def test_the_scene_is_as_it_was_between_steps_and_props_go_as_they_were(scene, world, tmp_path):
    cube = add_cube(size=0.11)
    cube.data.materials.append(material_of(graded))
    before = [snapshot(scene)]

    def watch(step):
        assert snapshot(scene) == before[0] and not (tmp_path / "world.glb").exists()
        if isinstance(step, Request):
            cube.name = "Renamed"
            before[0] = snapshot(scene)

    finish(worlds.export(tmp_path / "world.glb", UNCHECKED, None), watch)
    assert names(read_gltf(tmp_path / "world.glb")) == ["Café", "Crate"]


def test_a_world_that_is_removed_meanwhile_is_named(world, tmp_path):
    def watch(step):
        if step == Progress("Exporting the world"):
            bpy.data.objects.remove(world)

    with pytest.raises(UserError, match="Café was removed"):
        finish(worlds.export(tmp_path / "world.glb", UNCHECKED, None), watch)


def test_cancelling_ends_the_second_blender_and_leaves_the_old_file(scene, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    # Minutes of playing, so that it cannot end by itself.
    slide(add_cube()).modifiers.new("Wave", "WAVE")
    scene.frame_end, runner = 10**6, Runner()
    (path := tmp_path / "a.glb").write_bytes(b"old")
    earlier = set(psutil.Process().children(recursive=True))
    task = runner.start("export", worlds.export(path, ExportSettings(), None))
    wait_until(lambda: runner.tick() or task.status.stage == "Playing the scene")
    started = set(psutil.Process().children(recursive=True)) - earlier
    task.cancel()
    wait_until(lambda: runner.tick() or (task.is_over and all(map(is_gone, started))))
    assert len(started) >= 2, "a worker and its Blender"
    assert task.error is None and path.read_bytes() == b"old" and not list(scratch.rglob("*.blend"))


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

    def marks():
        return fingerprint.of_mesh(cube.data), fingerprint.of(cube.active_material)

    def bakes(name):
        finish(worlds.export(tmp_path / name, UNCHECKED, None))
        return {(each, each.stat().st_ino) for each in exporting._cache().folder.glob("*.npz")}

    def repaint():
        Image.new("RGB", (2, 2), "red").save(tmp_path / "grey.png")
        image.reload()

    Image.new("RGB", (2, 2), "grey").save(tmp_path / "grey.png")
    image, cube = bpy.data.images.load(str(tmp_path / "grey.png")), add_cube(size=0.13)
    cube.data.materials.append(material_of(ramped))
    nodes = cube.active_material.node_tree.nodes
    first = bakes("first.glb")
    cube.location.x, nodes["Ramp"].location.x = 1, 99
    assert bakes("second.glb") == first
    assert read_gltf(tmp_path / "first.glb").binary == read_gltf(tmp_path / "second.glb").binary
    for change in (
        lambda: setattr(nodes["Ramp"].color_ramp.elements[0], "color", (1, 0, 0, 1)),
        lambda: nodes["Curves"].mapping.curves[3].points.new(0.5, 0.2),
        lambda: setattr(nodes["Curves"].inputs[0], "default_value", 0.5),
        lambda: setattr(nodes["Ramp"], "mute", True),
        lambda: setattr(cube.data.uv_layers[0].data[0], "uv", (0.3, 0.3)),
        repaint,
        lambda: stage.paint(image, (0, 1, 0)),
        lambda: stage.paint(image, (0, 0, 1)),
    ):
        before = marks()
        change()
        assert marks() != before
    assert len(bakes("third.glb") - first) == 1
