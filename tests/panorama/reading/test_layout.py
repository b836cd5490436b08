"""Which file or half is which, and what is not a panorama."""

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.reading.depth.palettes import palette
from ldm3d_blender.panorama.reading.readers import read_pair
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import pixel_directions
from tests.panorama import rooms
from tests.panorama.reading.files import byte, photo, read, word, write

pytestmark = pytest.mark.filterwarnings("error")

PLACE = rooms.room(3)
RENDER, DISTANCE = PLACE.render(384)
COLOR = photo(RENDER)
LEVELS = byte(rooms.disparity(DISTANCE))
COLORS = {
    "photo": COLOR,
    "render": RENDER,
    "greyscale": np.dstack([COLOR[..., 1]] * 3),
    "plain": np.full_like(COLOR, 128),
}
DEPTHS = {"grey": np.dstack([LEVELS] * 3), "turbo": palette("turbo")[LEVELS]}


def is_the_room(reading):
    return rooms.misplaced(solve_shape(reading.rgbd).distance, DISTANCE) < 0.02


@pytest.mark.parametrize("color", COLORS)
@pytest.mark.parametrize("depth", [*DEPTHS, "millimetres"])
def test_either_order_gives_the_same_whatever_the_names(color, depth, tmp_path):
    first = write(tmp_path / "depth.png", COLORS[color])
    second = write(tmp_path / "color.png", DEPTHS.get(depth, rooms.millimetres(DISTANCE)))
    straight, swapped = read(first, second), read(second, first)
    for reading in (straight, swapped):
        np.testing.assert_array_equal(reading.rgbd.color, COLORS[color])
        assert reading.rgbd.origin.title == "depth"
        assert is_the_room(reading)
    assert swapped.summary == f"depth.png is the colour, color.png the depth. {straight.summary}"


def test_a_clay_render_is_not_taken_for_its_noisy_depth(tmp_path):
    clay = write(tmp_path / "a.png", RENDER[..., 0].copy())
    noisy = LEVELS.copy()
    noisy[:96] = photo(DEPTHS["grey"])[:96, :, 0]
    depth = write(tmp_path / "b.png", noisy)
    assert read(clay, depth).rgbd.origin.title == read(depth, clay).rgbd.origin.title == "a"


@pytest.mark.parametrize("color", ["photo", "greyscale"])
@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("is_color_top", [True, False])
def test_stacked_halves_are_found(color, depth, is_color_top, tmp_path):
    halves = [COLORS[color], DEPTHS[depth]]
    reading = read(write(tmp_path / "a.jpg", np.vstack(halves if is_color_top else halves[::-1])))
    assert reading.summary.startswith("Colour over depth" if is_color_top else "Depth over colour")
    assert abs(reading.rgbd.color.astype(int) - COLORS[color]).mean() < 5
    assert is_the_room(reading)


def test_a_stack_of_odd_height_or_chosen_twice(tmp_path):
    path = write(tmp_path / "a.png", np.vstack([COLOR, COLOR[-1:], DEPTHS["grey"]]))
    assert is_the_room(read(path))
    assert is_the_room(read(path, path))


def test_stacking_can_be_overridden(tmp_path):
    stack = np.vstack([COLOR, DEPTHS["grey"]])
    assert (
        read(write(tmp_path / "squeezed.png", stack[::2].copy()), stacking="color-top").rgbd.origin.operation
        == "import"
    )
    with pytest.raises(UserError, match="not a panorama"):
        read(write(tmp_path / "a.png", stack), stacking="none")


@pytest.mark.parametrize("join", [np.vstack, np.hstack])
@pytest.mark.parametrize("is_grey", [False, True])
def test_a_stereo_pair_is_refused_by_name(join, is_grey, tmp_path):
    other_eye = photo(PLACE.trace((0.065, 0, 1.6), pixel_directions(192, 384))[0])
    pair = join([COLOR, other_eye])
    with pytest.raises(UserError, match=r"eyes\.jpg is a stereo pair"):
        read(write(tmp_path / "eyes.jpg", pair[..., 1] if is_grey else pair))


@pytest.mark.parametrize("size", [(192, 192), (256, 144), (96, 192), (384, 64), (1, 1)])
def test_other_shapes_are_not_panoramas(size, tmp_path):
    path = write(tmp_path / "holiday.png", Image.fromarray(COLOR).resize(size))
    with pytest.raises(UserError, match=rf"holiday\.png is not a panorama: it is {size[0]}×{size[1]}"):
        read(path)


def test_sizes_may_differ_and_be_a_little_off(tmp_path):
    color = write(tmp_path / "a.png", Image.fromarray(COLOR).resize((641, 301)))
    reading = read(color, write(tmp_path / "d.png", LEVELS))
    assert reading.rgbd.color.shape == (301, 641, 3)
    assert is_the_room(reading)


def test_mismatched_files_are_refused(tmp_path):
    color = write(tmp_path / "a.png", COLOR)
    with pytest.raises(UserError, match="different shapes"):
        read(color, write(tmp_path / "square.png", LEVELS[:, :192].copy()))
    with pytest.raises(UserError, match=r"b\.png is not a depth map"):
        read(color, write(tmp_path / "b.png", rooms.park().render(128)[0]))
    with pytest.raises(UserError, match="both colour and depth"):
        read(color, color)


@pytest.mark.parametrize("color", COLORS)
def test_colour_alone_gets_the_dome_and_says_so(color, tmp_path):
    reading = read(write(tmp_path / "lobby.png", COLORS[color]))
    assert (reading.rgbd.origin.operation, reading.rgbd.origin.title) == ("dome", "lobby")
    assert "dome" in reading.summary
    assert reading.rgbd.origin.operation == "dome"


def test_a_flat_pair_keeps_its_alpha_and_its_depths_own_values(tmp_path):
    picture = np.dstack([COLOR, LEVELS])[:100, :150]
    levels = word(0.3 + 0.2 * rooms.disparity(DISTANCE))[:100, :150]
    paths = write(tmp_path / "a.png", picture), write(tmp_path / "d.png", levels)
    for reading in (read(*paths, reader=read_pair), read(*paths[::-1], reader=read_pair)):
        assert (reading.rgbd.projection, reading.rgbd.meaning.near_is) == ("flat", "bright")
        np.testing.assert_array_equal(reading.rgbd.color, picture)
        np.testing.assert_array_equal(word(reading.rgbd.depth), levels)
    assert read(*paths, reader=read_pair, polarity="dark").rgbd.meaning.near_is == "dark"


def test_a_square_picture_with_a_plain_grey_half_is_flat_with_no_depth(tmp_path):
    picture = np.vstack([np.full((96, 192, 3), 240, np.uint8), COLOR[:96, :192]])
    reading = read(write(tmp_path / "a.png", picture), reader=read_pair)
    assert (reading.rgbd.projection, reading.summary) == ("flat", "A flat picture with no depth.")
    assert reading.rgbd.color.shape == (192, 192, 3)
    assert np.ptp(reading.rgbd.depth) == 0


def test_a_panorama_reads_the_same_for_upscaling(tmp_path):
    reading = read(write(tmp_path / "a.png", np.vstack([COLOR, DEPTHS["grey"]])), reader=read_pair)
    assert reading.rgbd.projection == "equirectangular"
    assert is_the_room(reading)


def test_noisy_depth_given_before_a_smooth_colour_picture_is_sorted_out(tmp_path):
    noisy = byte(rooms.disparity(DISTANCE * np.random.default_rng(0).normal(1, 0.01, DISTANCE.shape)))
    color = write(tmp_path / "b.png", RENDER)
    assert read(write(tmp_path / "a.png", noisy), color).rgbd.origin.title == "b"
