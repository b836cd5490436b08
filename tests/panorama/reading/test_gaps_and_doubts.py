"""Gaps and clipped ends, the overrides for them, and what reading says that it doubts."""

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from tests.panorama import rooms
from tests.panorama.reading.files import byte, photo, read, word, write
from tests.panorama.reading.forms import gpano

pytestmark = pytest.mark.filterwarnings("error")

COLOR, ROOM = rooms.room(1).render(256)
PARK_COLOR, PARK = rooms.park(1).render(256)


@pytest.fixture
def reading(tmp_path):
    def of(levels, color=COLOR, suffix="png", **settings):
        return read(write(tmp_path / "c.png", color), write(tmp_path / f"d.{suffix}", levels), **settings)

    return of


def distances(reading):
    return solve_shape(reading.rgbd).distance


def enlarged(values, kernel):
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((768, 384), kernel))


@pytest.mark.parametrize("marker", [0, 65535])
@pytest.mark.parametrize("kernel", [Image.Resampling.BILINEAR, Image.Resampling.LANCZOS])
def test_a_rim_blended_toward_the_gap_is_part_of_it(marker, kernel, reading):
    levels = rooms.millimetres(ROOM)
    levels[:18] = levels[-18:] = levels[40:50, 30:45] = marker
    found = distances(reading(enlarged(levels, kernel).round().clip(0, 65535).astype(np.uint16)))
    ratio = found / enlarged(ROOM, kernel)
    assert 0.85 < ratio[:170].min() <= ratio[:60].max() < 1.15
    assert found.min() > 0.97 * enlarged(ROOM, kernel).min()


def test_jpeg_ringing_at_the_skyline_is_sky(reading):
    color, park = rooms.park(1).render(512)
    found = distances(reading(byte(np.where(np.isinf(park), 0, park / 57)), color, "jpg"))
    assert found[:128].min() > 0.6 * park[:128].min()
    assert (found[np.isinf(park)] < 30).mean() < 0.005
    assert (found[park < 10] > 30).mean() < 0.002


def test_gaps_that_jpeg_left_a_level_off_their_marker(reading):
    levels = byte(ROOM / 8)
    levels[:16] = levels[-16:] = levels[40:48, 32:48] = 0
    levels[9] = levels[-10] = levels[42:46, 34:46] = 2
    np.testing.assert_allclose(distances(reading(levels)).min(), ROOM.min(), rtol=0.03)


def test_sharp_gaps_leave_every_value_as_it_is(reading):
    levels = rooms.millimetres(PARK)
    np.testing.assert_array_equal(word(reading(levels, PARK_COLOR).rgbd.depth), levels)


@pytest.mark.parametrize("form", [rooms.stretched, rooms.disparity])
def test_a_clipped_far_end_under_a_ceiling_is_a_wall_unless_overridden(form, reading):
    limit = np.percentile(ROOM, 93)
    levels, is_clipped = byte(form(ROOM.clip(0, limit))), limit < ROOM
    for holes in ("auto", "value"):
        assert np.median(distances(reading(levels, holes=holes))[is_clipped]) == pytest.approx(limit, rel=0.1)
    assert np.median(distances(reading(levels, holes="missing"))[is_clipped]) < 0.97 * limit
    assert np.median(distances(reading(levels, holes="sky"))[is_clipped]) == SKY_DISTANCE


def test_a_clipped_far_end_in_the_open_is_sky_unless_overridden(reading):
    levels = word(rooms.stretched(PARK.clip(0, 30)))
    assert distances(reading(levels, PARK_COLOR))[10].min() == SKY_DISTANCE
    assert distances(reading(levels, PARK_COLOR, holes="value"))[10] == pytest.approx(30, rel=0.02)


def test_a_partial_panoramas_depth_is_placed_with_it(tmp_path):
    color = write(tmp_path / "c.jpg", COLOR[20:108, 64:192].copy(), xmp=gpano(64, 20, 128, 88))
    found = distances(read(color, write(tmp_path / "d.png", rooms.millimetres(ROOM)[20:108, 64:192].copy())))
    np.testing.assert_allclose(found[20:108, 64:192], ROOM[20:108, 64:192], rtol=0.05)


def test_a_unit_comes_with_the_cameras_height_and_the_way_to_change_it(reading):
    usual, low = (
        reading(rooms.millimetres(ROOM)),
        reading(rooms.millimetres(rooms.room(1).render(256, 0.5)[1])),
    )
    assert "the camera 1.6 m above the floor" in usual.summary
    assert "--unit relative" in usual.summary
    assert usual.doubts == ()
    assert "puts the camera 0.5 m up" in low.doubts[0]


def test_constant_depth_gives_the_dome_and_says_why(reading):
    found = reading(np.full(ROOM.shape, 77, np.uint8))
    assert found.rgbd.origin.operation == "dome"
    assert "one value all over" in found.doubts[0]


def test_depth_that_fits_no_reading_is_doubted_until_its_kind_is_set(reading):
    blobs = Image.fromarray(np.random.default_rng(0).integers(1, 255, (8, 16), np.uint8)).resize((256, 128))
    assert "--depth-kind" in reading(blobs).doubts[0]
    assert "--depth-kind" not in "".join(reading(blobs, depth_kind="linear", polarity="dark").doubts)


def test_another_pictures_depth_is_doubted(reading):
    for levels in (
        rooms.millimetres(rooms.room(5).render(256)[1]),
        np.roll(rooms.millimetres(ROOM), 64, axis=1),
    ):
        assert "may belong to another picture" in reading(levels, photo(COLOR)).doubts[0]
