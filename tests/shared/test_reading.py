"""What reading decides for other people's files."""

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.reading.headers import title
from ldm3d_blender.panorama.reading.readers import read_pair
from ldm3d_blender.panorama.shape.solve import solve_shape
from tests.panorama import rooms
from tests.panorama.reading.files import byte, read, write

PAIRS = {
    "ldm3d_bedroom": ("color.png", "depth_aligned.png", "estimated", "bright", "value"),
    "skybox_lake": ("skybox.jpg", "skybox_depth.png", "estimated", "bright", "sky"),
    "egformer_clipped": ("S3D_img.png", "EGformer_depth.png", "linear", "dark", "value"),
    "joint360_magma": ("Stanford.png", "Stanford_disp.png", "disparity", "bright", "value"),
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
    reading = read(*[color, depth][::order])
    rgbd = reading.rgbd
    assert (rgbd.origin.title, reading.doubts) == (title(color), ())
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


@pytest.mark.parametrize(
    "names",
    [
        "dreamcube_trattoria/color.jpg dreamcube_trattoria/depth.png",
        "bifuse_office/color.png bifuse_office/depth.png",
        "../inputs/room.jpg ../inputs/bower_linear.png",
        "../inputs/room.jpg ../inputs/gap_near_zero.png",
        "../inputs/ceiling_lights.jpg ../inputs/ceiling_lights_depth.png",
    ],
)
def test_rough_linear_depth_is_linear_and_has_a_roof(names, panoramas):
    rgbd = read(*(panoramas / each for each in names.split())).rgbd
    assert (rgbd.meaning.kind, rgbd.meaning.near_is) == ("linear", "dark")
    distance = solve_shape(rgbd).distance
    assert distance[: len(distance) // 4].max() < 6
    assert np.percentile(distance, 0.1) > 0.5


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


def test_boulders_underfoot_leave_a_doubt_and_room_to_stand(panoramas):
    reading = read(*sorted((panoramas / "kandao3_beach").iterdir()))
    assert "--depth-kind" in reading.doubts[0]
    assert (reading.rgbd.meaning.kind, reading.rgbd.meaning.near_is) == ("disparity", "bright")
    assert solve_shape(reading.rgbd).distance.min() > 0.8


@pytest.mark.parametrize("bits", [16, 8])
def test_the_room_seen_from_over_its_bed(bits, panoramas, tmp_path):
    color, depth = sorted((panoramas / "structured3d_over_bed").iterdir())
    metres = np.asarray(Image.open(depth)) / 1000
    if bits == 8:
        depth = write(tmp_path / "d.png", byte(rooms.stretched(metres)))
    shape = solve_shape(read(color, depth).rgbd)
    assert rooms.misplaced(shape.distance * 1.46 / shape.eye_height, metres, tolerance=0.03) < 0.01


@pytest.mark.parametrize(("name", "nearest"), [("slicenet_rims", 0.8), ("streetview_jpeg", 1.5)])
def test_blended_rims_leave_nothing_near_the_face(name, nearest, panoramas, tmp_path):
    grey = write(tmp_path / "grey.png", np.full((64, 128, 3), 128, np.uint8))
    assert solve_shape(read(grey, next((panoramas / name).iterdir())).rgbd).distance.min() > nearest


def test_clipped_end_walls_stay_in_the_room(panoramas):
    assert solve_shape(read(*files(panoramas, "egformer_clipped")).rgbd).distance.max() < 6


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("multi.exr", "passes. Depth is in metres"),
        ("color.png depth.npz", "in metres"),
        ("color.png d_halfmm.png", "1.6 m eye; blank areas are sky"),
        ("color.png room_65535_poles.png", "1.6 m eye; holes are filled in"),
        ("gpano_120x60.jpg", "121°×60°"),
        ("tilt17.jpg", "Levelled"),
        ("side_by_side.jpg", "Colour beside depth"),
        ("../panoramas/cube_cross/cube_dice.png", "A cube map"),
    ],
)
def test_inputs(names, words, shared):
    assert words in read(*(shared / "inputs" / name for name in names.split())).summary
