"""What commit 72ed01e stored opens whole. `write_0_1_0.py` made the files."""

import shutil
from dataclasses import replace

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.api import worlds
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.scene.world import embedded, lifecycle, material, mesh_object, modifier, state
from ldm3d_blender.settings import ExportSettings, MeshSettings
from ldm3d_blender.settings.building import ShapeSettings
from tests.released.stored import FILES, distances
from tests.scene import stage

FOLDER = FILES / "terrace"


def run(steps):
    return Runner().run(steps)


def moved(before, after):
    return abs(after / before - 1)


@pytest.fixture
def saved(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(FILES / "worlds.blend", tmp_path)))


def test_the_folder_opens_and_builds_without_its_models_path():
    rgbd = store.load(FOLDER)
    assert np.array_equal(rgbd.color, Image.open(FOLDER / "color.png"))
    assert np.array_equal(np.rint(rgbd.depth * 65535), Image.open(FOLDER / "depth.png"))
    assert (rgbd.meaning.kind, rgbd.origin.prompt, rgbd.origin.settings["seed"]) == (
        "estimated",
        "a terrace",
        7,
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    world = run(worlds.add(FOLDER, MeshSettings("sphere", 5000)))
    assert stage.evaluated(world)[-1, 2] == pytest.approx(0, abs=0.02)
    assert b"secret" in (FOLDER / store.RECORD).read_bytes()
    assert b"secret" not in state.state(world)["record"]


def test_the_worlds_open_whole(saved, tmp_path):
    found = {world.name: world for world in state.worlds(bpy.context.scene)}
    assert {
        name: (lifecycle.mesh_settings(each).mesh, mesh_object.is_edited(each))
        for name, each in found.items()
    } == {
        "Sphere": ("sphere", False),
        "Layered": ("layered", False),
        "Edited": ("sphere", True),
    }
    assert material.picture(material.fill(found["Layered"])).size[0] > 0
    for name, world in found.items():
        assert len(modifier.controls(world)) == 4
        embedded.write_panorama(world, tmp_path / name)
        for file in (store.COLOR, store.DEPTH, store.THUMBNAIL):
            assert (tmp_path / name / file).read_bytes() == (FOLDER / file).read_bytes()
        record, original = store.read_record(tmp_path / name), store.read_record(FOLDER)
        settings = original.origin.settings | {"model": "pano"}
        assert record == replace(original, origin=replace(original.origin, settings=settings))
        assert store.load_shape(tmp_path / name).shape.distance.all()


@pytest.mark.parametrize("name", ["Sphere", "Layered", "Edited"])
def test_a_world_keeps_its_shape_through_a_rebuild(saved, name):
    world = bpy.data.objects[name]
    before = distances(world)
    run(
        worlds.rebuild(
            world, replace(lifecycle.mesh_settings(world), triangles=40_000 if name == "Layered" else 5000)
        )
    )
    assert np.percentile(moved(before, distances(world)), 80) < 0.005
    assert mesh_object.is_edited(world) == (name == "Edited")
    assert state.state(world)["format"] == state.FORMAT_VERSION


def test_a_world_keeps_its_shape_in_an_export_until_it_is_solved_again(saved, tmp_path):
    stage.activate(world := bpy.data.objects["Sphere"])
    before = distances(world)
    run(
        worlds.export(tmp_path / "a.glb", ExportSettings(target="quest2", selected_only=True), MeshSettings())
    )
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    exported = max(bpy.context.selected_objects, key=lambda each: len(getattr(each.data, "polygons", ())))
    assert np.percentile(moved(before, distances(exported)), 75) < 0.005
    run(worlds.rebuild(world, lifecycle.mesh_settings(world), ShapeSettings("indoor")))
    assert embedded.place(world) == "indoor"
    assert moved(before, distances(world)).max() > 0.1


def test_what_the_artist_cut_away_is_solved_and_the_rest_is_kept(saved):
    # It exists only once bpy has been imported.
    import bmesh

    world = bpy.data.objects["Sphere"]
    mesh = bmesh.new()
    mesh.from_mesh(world.data)
    bmesh.ops.delete(mesh, geom=[each for each in mesh.verts if each.co.length < 0.8])
    mesh.to_mesh(world.data)
    world.data.update()
    before = distances(world)
    run(worlds.rebuild(world, MeshSettings("layered", 40_000)))
    after = distances(world)
    assert np.nanpercentile(moved(before, after), 70) < 0.005
    assert after[np.isnan(before)] == pytest.approx(1.7, abs=0.15)
