"""What commit 06e8450 stored opens whole. `write_0_2_0.py` made the files."""

import json
import shutil

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.api import worlds
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Facts, Pose
from ldm3d_blender.scene.blender import hiding
from ldm3d_blender.scene.guides import corrections, objects
from ldm3d_blender.scene.tour import links, sounds, stops
from ldm3d_blender.scene.world import embedded, lifecycle
from ldm3d_blender.settings import ExportSettings, MeshSettings
from ldm3d_blender.viewer.tour import read_tour
from tests.gltf import read_gltf
from tests.released.stored import FILES, distances

FOLDERS = FILES / "0.2.0"
STORED = {
    "partial": ("dome", Facts(has_depth=False, covered=(0, 0.25, 1, 0.5))),
    "upscaled-photo": ("upscale", Facts(has_depth=False, upscaler="fast")),
    "fixed-floor": ("fix_floor", Facts()),
    "viewpoint": ("viewpoint", Facts(offset=pytest.approx((0.5, 0.25, 0), abs=0.01))),
    "capture": ("capture", Facts(pose=Pose((3, 1, 2), 0))),
}


@pytest.mark.parametrize("name", STORED)
def test_a_folder_opens_with_its_facts_and_a_copy_of_it_is_the_same(name, tmp_path):
    rgbd = store.load(folder := FOLDERS / name)
    assert (rgbd.origin.operation, rgbd.facts) == STORED[name]
    assert np.array_equal(rgbd.color, Image.open(folder / store.COLOR))
    assert store.load_shape(folder).shape.distance.all()
    store.copy(folder, tmp_path / name)
    assert store.read_record(tmp_path / name) == store.read_record(folder)


def test_a_repaint_of_format_1_has_the_prompt_of_its_place(tmp_path):
    record = json.loads((FILES / "terrace" / store.RECORD).read_bytes())
    record["origin"] |= {"operation": "repaint", "prompt": "a piano"}
    (tmp_path / store.RECORD).write_text(json.dumps(record))
    assert store.read_record(tmp_path).facts.prompt == "a terrace"


@pytest.fixture
def scene(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(FOLDERS / "tour.blend", tmp_path)))
    return bpy.context.scene


def test_a_corrected_world_keeps_its_corrections_and_its_shape_through_a_rebuild(scene):
    hall = scene.objects["Hall"]
    stops.show_all(scene)
    assert [each.kind for each in corrections.regions_of(hall)] == ["flatten"]
    assert len(objects.guides_of(hall)) == 1 and not corrections.is_behind(hall)
    before, shape = distances(hall), embedded.shape_file(hall)
    Runner().run(worlds.rebuild(hall, lifecycle.mesh_settings(hall)))
    assert embedded.shape_file(hall) == shape
    assert np.percentile(abs(distances(hall) / before - 1), 95) < 0.005


def test_a_tour_keeps_its_stops_links_and_sound(scene, tmp_path):
    hall, garden = scene.objects["Hall"], scene.objects["Garden"]
    assert links.are_linked(scene, hall, garden) and links.are_linked(scene, garden, hall)
    assert stops.world_of(stops.start(scene)) == garden
    (speaker,) = [each for each in scene.objects if each.type == "SPEAKER"]
    assert not sounds.fault(speaker)
    Runner().run(worlds.export(tmp_path / "tour.glb", ExportSettings(), MeshSettings("sphere", 5000)))
    gltf = read_gltf(tmp_path / "tour.glb")
    extras = [key for node in gltf["nodes"] for key in node.get("extras", {})]
    assert [extras.count(f"ldm3d_{key}") for key in ("stop", "link", "sound")] == [2, 2, 1]
    assert gltf["scenes"][0]["extras"]["ldm3d_tour"]["start"] == "garden"


def test_an_exported_tour_opens_in_the_viewer():
    index = read_tour(FOLDERS / "tour.glb").index
    assert index["start"] == "garden" and index["sound"]
    assert {stop["id"] for stop in index["stops"] if stop["poster"]} == {"garden", "hall"}


@pytest.mark.parametrize("in_outliner", [False, True])
def test_a_hidden_world_comes_back_with_its_guide_but_not_with_what_the_artist_hid(in_outliner, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(FOLDERS / "hidden.blend", tmp_path)))
    scene, hall = bpy.context.scene, bpy.data.objects["Hall"]
    if in_outliner:
        hall.hide_set(False)
        hiding.render_what_is_unhidden(scene)
    else:
        stops.show_alone(scene, hall)
    assert {each.name: each.visible_get() for each in hall.children} == {"Room Guide": True, "Empty": False}
    assert scene.objects["Room Guide"].hide_render and not hall.hide_render
