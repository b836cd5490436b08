"""Rooms whose depth has errors that no formula undoes, solved with their picture."""

from functools import cache

import numpy as np
import pytest

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.shape.structure.lines import bent_share, detect_lines
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes, pixel_directions
from tests.panorama import interiors, rooms

pytestmark = pytest.mark.filterwarnings("error")

WIDTH = 512
UP = np.degrees(latitudes(WIDTH // 2))
RAYS = pixel_directions(WIDTH // 2, WIDTH)


@cache
def solved(place, seed=0):
    color, true = place.render(WIDTH)
    return color, true, solve_shape(Rgbd(color, interiors.misjudged(true, seed))).distance


def points(distance, place):
    """In the place's own axes."""
    cos, sin = np.cos(place.yaw), np.sin(place.yaw)
    turned = RAYS @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return turned * np.minimum(distance, 99)[..., None] + (0, 0, EYE_HEIGHT)


def spread(values):
    return np.ptp(np.percentile(values, [5, 95]))


@pytest.mark.parametrize("seed", range(2))
def test_things_are_in_place_and_lines_are_straight(seed):
    color, true, found = solved(interiors.living_room(seed), seed)
    assert rooms.misplaced(found, true) < 0.02
    assert bent_share(detect_lines(color), found) < 0.02


@pytest.mark.parametrize("seed", range(2))
def test_walls_are_flat_and_the_ceiling_is_level(seed):
    room = interiors.living_room(seed)
    true, found = (points(each, room) for each in solved(room, seed)[1:])
    for axis, side in [(0, 1), (0, -1), (1, 1), (1, -1), (2, 1)]:
        is_plane = side * true[..., axis] > (side * true[..., axis]).max() - 0.001
        plane = found[is_plane]
        misses = (plane - plane.mean(axis=0)) @ np.linalg.svd(np.cov(plane.T))[2][2]
        assert spread(misses) < 0.05
        assert np.median(plane[:, axis]) == pytest.approx(true[is_plane, axis].mean(), rel=0.05)


def test_the_bed_is_level_and_the_cupboard_stays_in_front_of_its_wall():
    room = interiors.living_room(0)
    true, found = (points(each, room) for each in solved(room, 0)[1:])
    heights = found[abs(true[..., 2] - interiors.BED_HEIGHT) < 1e-4, 2]
    assert spread(heights) < 0.1
    assert np.median(heights) == pytest.approx(interiors.BED_HEIGHT, abs=0.08)
    west = true[..., 0].min()
    front, wall = (np.median(found[abs(true[..., 0] - x) < 1e-4, 0]) for x in (west + 0.6, west))
    assert front - wall == pytest.approx(0.6, abs=0.2)


def test_a_window_is_closed_by_a_flat_pane_set_into_its_wall():
    room = interiors.living_room(1, window=0.7)
    _, true, found = solved(room)
    north = room.shapes[-1].low[1]
    assert np.isinf(true).sum() > 300
    pane = points(found, room)[np.isinf(true), 1]
    assert spread(pane) < 0.05
    assert north < pane.min() < pane.max() < 1.2 * north
    assert found.max() < 8


def test_a_round_room_stays_round_though_its_picture_has_axes():
    room = interiors.round_room()
    found = points(solved(room)[2], room)[abs(UP - 5) < 5]
    assert spread(np.hypot(found[..., 0] - 0.4, found[..., 1] + 0.3)) < 0.2


def test_a_cave_keeps_its_vault():
    color, true, found = solved(interiors.cave())
    faithful = solve_shape(Rgbd(color, rooms.estimated(true))).distance
    assert rooms.misplaced(faithful, true) < 0.05
    assert spread((found * RAYS[..., 2])[UP > 30]) > 0.7 * spread((true * RAYS[..., 2])[UP > 30])


def test_a_bed_under_the_camera_is_not_the_floor():
    room = interiors.living_room(3).with_shapes(rooms.Block((-1.1, -0.6, 0), (0.7, 1.0, 0.55)))
    _, true, found = solved(room)
    assert rooms.misplaced(found[UP > -20], true[UP > -20]) < 0.05
    heights = points(found, room)[UP < -70, :, 2]
    assert spread(heights) < 0.1
    assert np.median(heights) == pytest.approx(0.55, abs=0.2)


def test_a_networks_wavy_walls_are_made_straight():
    color, true = interiors.living_room(2).render(WIDTH)
    wavy = interiors.wavy_disparity(true)
    found = solve_shape(Rgbd(color, wavy / wavy.max(), DepthMeaning("disparity"))).distance
    lines = detect_lines(color)
    assert bent_share(lines, found) < bent_share(lines, 1 / wavy) / 2
    assert rooms.misplaced(found, true) < rooms.misplaced(1 / wavy, true) / 3


@pytest.mark.parametrize("place", ["auto", "outdoor"])
def test_exact_depth_is_untouched(place):
    room = interiors.living_room(1, window=0.7).with_shapes(rooms.Ball((1, 1, 2), 0.4))
    color, true = room.render(WIDTH)
    found = solve_shape(rooms.metric_rgbd(color, true), place, np.ones((8, 16), np.float32)).distance
    np.testing.assert_allclose(found, np.minimum(true, SKY_DISTANCE), rtol=0.001)


def test_a_second_estimate_of_any_size_and_unit_shares_the_errors_out():
    color, true, alone = solved(interiors.cave())
    second = 7 * interiors.wavy_disparity(interiors.cave().render(384)[1], error=0.03)
    both = solve_shape(Rgbd(color, interiors.misjudged(true)), second_depth=second).distance
    assert abs(np.log(both / true)).mean() < 0.8 * abs(np.log(alone / true)).mean()


def test_a_second_estimate_draws_the_skyline_and_what_the_first_missed():
    color, true = rooms.park(2).render(WIDTH // 2)
    blind = rooms.estimated(rooms.park(2, trees=0).render(WIDTH // 2)[1])
    found = solve_shape(Rgbd(color, blind), second_depth=1 / true).distance
    is_high = (UP[::2] > 2)[:, None]
    assert (found[np.isinf(true) & is_high] == SKY_DISTANCE).all()
    assert np.median(abs(found / true - 1)[np.isfinite(true) & is_high]) < 0.03
