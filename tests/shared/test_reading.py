"""What reading decides for other people's files."""

import numpy as np
import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.reading.readers import read_pair
from ldm3d_blender.panorama.shape.solve import solve_shape
from tests.panorama import rooms
from tests.panorama.reading.files import read, write

PAIRS = {
    "ldm3d_bedroom": ("color.png", "depth.png", "estimated", "bright", "value"),
    "kandao3_beach": ("kandao3.jpg", "kandao3_depthmap.jpg", "disparity", "bright", "sky"),
    "depthanywhere_cafe": ("2.jpg", "2depth.jpg", "disparity", "bright", "value"),
    "sdxl_room": ("1_depth.png", "pano_depth.png", "linear", "bright", "value"),
    "realsee_synth_16bit": (
        "panoImage_synthesis.jpg",
        "depth_image_synthesis.png",
        "linear",
        "dark",
        "missing",
    ),
    "realsee_synth_spectral": (
        "panoImage_synthesis.jpg",
        "depth_vis_synthesis.jpg",
        "linear",
        "bright",
        "value",
    ),
    "realsee_lidar_sparse": ("panoImage_real.jpg", "depth_image.png", "linear", "dark", "missing"),
}


@pytest.fixture
def panoramas(shared):
    return shared / "panoramas"


def files(panoramas, name):
    return [panoramas / name / each for each in PAIRS[name][:2]]


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "swapped"])
def test_pairs(name, order, panoramas):
    color, depth = files(panoramas, name)
    rgbd = read(*[color, depth][::order]).rgbd
    assert rgbd.origin.title == color.stem
    assert (rgbd.meaning.kind, rgbd.meaning.near_is, rgbd.meaning.zero) == PAIRS[name][2:]
    assert rgbd.meaning.metres is None


@pytest.mark.parametrize("name", ["midas_sd_00030", "midas_sd_00043"])
def test_midas_maps_have_open_sky_even_with_a_grey_picture(name, panoramas, tmp_path):
    grey = write(tmp_path / "grey.png", np.full((64, 128, 3), 128, np.uint8))
    rgbd = read(grey, next((panoramas / name).iterdir())).rgbd
    assert rgbd.meaning.kind == "estimated"
    assert solve_shape(rgbd).distance[:150].min() > 1000


def test_the_colour_mapped_room_is_the_sixteen_bit_one(panoramas):
    exact, mapped = (
        solve_shape(read(*files(panoramas, name)).rgbd).distance
        for name in ("realsee_synth_16bit", "realsee_synth_spectral")
    )
    assert rooms.misplaced(mapped, exact, tolerance=0.15) < 0.01
    assert (mapped < 0.3 * exact).mean() < 1e-5


def test_the_stacked_oak(panoramas):
    reading = read(panoramas / "oak_topbottom" / "eqr-top-bottom.jpg")
    assert reading.summary.startswith("Colour over depth. Depth is disparity")


def test_colour_alone_gets_the_dome(panoramas):
    paths = [*(panoramas / "ldm3d_color_only").iterdir(), *(panoramas / "blockade_rgb_only").iterdir()]
    assert [read(path).rgbd.origin.operation for path in paths] == ["dome"] * 4


@pytest.mark.parametrize(
    ("name", "color", "depth"),
    [
        ("flat_ambientcg_paving", "*_col.jpg", "*_disp.jpg"),
        ("flat_ldm3d_astronaut", "*rgb.png", "*depth.png"),
    ],
)
def test_flat_pairs_are_for_upscaling_only(name, color, depth, panoramas):
    color, depth = (next((panoramas / name).glob(each)) for each in (color, depth))
    for paths in [(color, depth), (depth, color), (color,)]:
        rgbd = read(*paths, reader=read_pair).rgbd
        assert (rgbd.projection, rgbd.origin.title) == ("flat", color.stem)
        with pytest.raises(UserError, match=f"{color.name} is not a panorama"):
            read(*paths)
