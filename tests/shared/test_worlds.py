"""Worlds from the command line, with no flags, measured by an independent ray caster."""

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.cli.main import main
from ldm3d_blender.settings import MachineSettings
from tests.gltf import validate

INDOORS = {
    "depthanywhere_cafe": ("2.jpg", "2depth.jpg"),
    "sdxl_room": ("1_depth.png", "pano_depth.png"),
    "realsee_synth_16bit": ("panoImage_synthesis.jpg", "depth_image_synthesis.png"),
}


@pytest.fixture
def build(tmp_path):
    def run(*arguments):
        path = tmp_path / "world.glb"
        assert main(["build", *map(str, arguments), "-o", str(path), "--overwrite"], MachineSettings()) == 0
        validate(path)
        return path

    return run


@pytest.fixture(scope="module")
def scenes(walkthrough, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for kind in ("room", "street", "grove"):
        walkthrough("make", kind, 1, folder / kind)
    return folder


def assert_sound(shape, floor=(-0.1, 0.3)):
    assert shape["holes"] <= 0.05
    assert shape["seam"] <= 3
    assert shape["nearest"] >= 0.4
    assert floor[0] <= min(shape["floor"]) <= max(shape["floor"]) <= floor[1]


# The last two figures are those of a 262,000-triangle displaced sphere from a moved head.
@pytest.mark.parametrize(
    ("kind", "still_psnr", "misplaced", "psnr"),
    [("room", 39.0, 2.25, 30.3), ("street", 33.0, 3.45, 26.2), ("grove", 29.6, 5.07, 22.6)],
)
def test_exact_depth_beats_the_sphere(build, walkthrough, scenes, kind, still_psnr, misplaced, psnr):
    score = walkthrough("score", kind, 1, build(scenes / kind / "color.png", scenes / kind / "depth_mm.png"))
    assert score["triangles"] <= 200_000
    assert score["moved"]["holes"] <= 0.05
    assert score["moved"]["misplaced"] <= misplaced / 3
    assert score["moved"]["psnr"] >= psnr + 3
    assert score["still"]["psnr"] >= still_psnr - 2


@pytest.mark.parametrize("kind", ["room", "street", "grove"])
def test_estimated_depth_makes_the_right_place(build, walkthrough, scenes, kind):
    world = build(scenes / kind / "color.png", scenes / kind / "estimated.png")
    assert walkthrough("score", kind, 1, world)["moved"]["misplaced"] <= 15


def test_real_ldm3d_output_is_a_bedroom(build, walkthrough, shared):
    color, depth = (
        shared / "panoramas" / "ldm3d_bedroom" / name for name in ("color.png", "depth_aligned.png")
    )
    shape = walkthrough("inspect", build(color, depth), "--depth", depth)
    assert_sound(shape, floor=(-0.05, 0.05))
    assert shape["seam"] <= 2
    assert shape["nearest"] >= 1
    assert 2.5 <= shape["horizon"] <= 6
    assert shape["zenith"] <= 6
    assert shape["follows"] >= 0.7


@pytest.mark.parametrize("name", ["midas_sd_00030", "midas_sd_00043"])
def test_open_sky_is_far_away(build, walkthrough, shared, tmp_path, name):
    (depth,) = (shared / "panoramas" / name).glob("*.png")
    Image.fromarray(np.full((512, 1024, 3), 128, np.uint8)).save(tmp_path / "grey.png")
    shape = walkthrough("inspect", build(tmp_path / "grey.png", depth))
    assert_sound(shape, floor=(-0.1, 0.1))
    assert shape["zenith"] >= 30


@pytest.mark.parametrize("name", INDOORS)
def test_other_peoples_rooms(build, walkthrough, shared, name):
    color, depth = (shared / "panoramas" / name / file for file in INDOORS[name])
    shape = walkthrough("inspect", build(color, depth), "--depth", depth)
    assert_sound(shape)
    assert 1.2 <= shape["horizon"] <= 10
    assert shape["zenith"] <= 6
    assert shape["follows"] >= 0.7


@pytest.mark.parametrize("name", ["cc0_kloofendal", "blockade_rgb_only", "ldm3d_color_only"])
def test_a_photo_with_no_depth_gets_a_level_floor(build, walkthrough, shared, name):
    shape = walkthrough("inspect", build(min((shared / "panoramas" / name).iterdir())))
    assert_sound(shape, floor=(-0.02, 0.02))
    assert shape["horizon"] >= 5
