"""capture and viewpoint."""

from pathlib import Path

import bpy
import numpy as np
import pytest

from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.reading import openimageio
from tests.panorama import rooms
from tests.scene.capture.sets import add_block, add_marker

SMALL = "--width", 64, "--samples", 1


@pytest.fixture
def blend(tmp_path):
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    for block in rooms.room(furniture=0).shapes:
        add_block(block)
    add_block(rooms.Block((-2.5, 2.4, 0), (-2.4, 2.5, 0.1)), name="Stool")
    add_marker("Door", (2, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "häll.blend"))
    return tmp_path / "häll.blend"


def tour_of(path):
    nodes = Glb.read(Path(path)).all("nodes")
    extras = [node.get("extras", {}) for node in nodes]
    names = [each["ldm3d_stop"]["name"] for each in extras if "ldm3d_stop" in each]
    glides = [each["ldm3d_link"]["glide"] for each in extras if "ldm3d_link" in each]
    return names, glides, sum("mesh" in node for node in nodes)


def test_spots_give_a_tour_with_none_of_the_scenes_own_geometry_but_what_is_kept(cli, blend):
    before = blend.read_bytes()
    spots = "--at", -1, 0, 1.6, "--from", "Door"
    cli("capture", blend, *spots, "--keep", "Stool", *SMALL, "--triangles", 5000, "-o", "tour.glb")
    assert tour_of("tour.glb") == (["häll capture", "Door"], [True, True], 3)
    assert blend.read_bytes() == before


def test_a_viewpoint_of_a_capture_has_the_shape_and_the_light_of_that_spot(cli, blend):
    cli("capture", blend, "--width", 256, "--samples", 1, "-o", "first")
    assert "shows the layered mesh's fill" in cli("viewpoint", "first", "--at", 1, -1, "-o", "second").err
    true = rooms.room(furniture=0).trace((1, -1, 1.6), rooms.pixel_directions(128, 256))[1]
    assert rooms.misplaced(store.load_shape(Path("second")).shape.distance, true, 0.03) < 0.005
    first, second = (openimageio.read(Path(name, store.EXR)).values for name in ("first", "second"))
    assert np.mean(second[-16:], dtype=float) == pytest.approx(np.mean(first[-16:], dtype=float), rel=0.05)
    cli("viewpoint", "first", "--at", 1, -1, "--triangles", 5000, "-o", "both.glb")
    assert tour_of("both.glb") == (["häll capture", "Viewpoint"], [True, True], 2)


def test_bad_input_is_refused_with_its_cause(cli, blend):
    Path("text.blend").write_text("no scene")
    for arguments, words in [
        (("nowhere.blend", "-o", "out"), "There is no file"),
        ((blend, "-o", blend, "--overwrite"), "would replace"),
        ((blend, "--at", "nan", 0, 0, "-o", "out"), "out of range"),
        ((blend, "--at", 0, 0, 1, "--at", 1, 0, 1, "-o", "out"), "cannot hold 2 stops"),
        ((blend, "--from", "Attic", "-o", "out"), "cameras and empties are: Door"),
        (("text.blend", "-o", "out"), "cannot open"),
    ]:
        assert words in cli("capture", *arguments, code=1).err
    assert not Path("out").exists()
