"""Depth as LDM3D writes it."""

import numpy as np
import pytest

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import latitudes
from tests.panorama import rooms

WIDTH = 256
UP = np.degrees(latitudes(WIDTH // 2))
GREY = np.full((32, 64, 3), 128, np.uint8)
BLUE = np.full((32, 64, 3), (90, 140, 230), np.uint8)


def world(depth, color=GREY, **meaning):
    return solve_shape(Rgbd(color, depth.astype(np.float32), DepthMeaning(**meaning)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("place", [rooms.room, rooms.park])
def test_recovers_the_place(place, seed):
    distance = place(seed).render(WIDTH)[1]
    assert rooms.misplaced(world(rooms.estimated(distance)).distance, distance) < 0.02


@pytest.mark.parametrize("color", [GREY, BLUE], ids=["grey", "blue"])
@pytest.mark.parametrize(("size", "ceiling"), [((2, 3), 2.3), ((3, 5), 3.5), ((8, 13), 7)])
def test_a_real_ceiling_stays_level_at_its_height(size, ceiling, color):
    distance = rooms.room(1, furniture=0, size=size, ceiling=ceiling).render(WIDTH)[1]
    height = rooms.heights(world(rooms.estimated(distance), color))
    np.testing.assert_allclose(height[UP > 45], ceiling, rtol=0.03)


def test_a_ceiling_over_walls_that_are_half_glass_stays():
    distance = rooms.room(2, furniture=0).render(WIDTH)[1]
    distance[(UP > -15) & (UP < 10), : WIDTH // 2] = np.inf
    found = world(rooms.estimated(distance))
    np.testing.assert_allclose(rooms.heights(found)[UP > 45], 2.7, rtol=0.03)
    assert found.distance[(UP > 0) & (UP < 9), 5 : WIDTH // 2 - 5].min() > 60


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["ragged slab", "gradient"])
def test_a_false_ceiling_becomes_sky_and_the_rest_stays(form, seed):
    distance = rooms.park(seed).render(WIDTH)[1]
    edge = 55 + 6 * np.sin(np.arange(WIDTH) / 7)
    false = (
        np.where(UP[:, None] > edge, UP[:, None] / 100, 0)
        if form == "ragged slab"
        else (UP[:, None] - 30) / 100
    )
    found = world(np.maximum(rooms.estimated(distance, seam=0), false)).distance
    assert (found[np.isinf(distance) & (UP > 0)[:, None]] == SKY_DISTANCE).mean() > 0.99
    assert rooms.misplaced(found[UP < 25], distance[UP < 25]) < 0.03


def test_ground_that_reaches_the_far_level_early_runs_on_to_the_horizon():
    found = world(np.tile(((-UP - 22) / 68).clip(0)[:, None], WIDTH))
    assert abs(rooms.heights(found)[UP < -1]).max() < 0.01
    assert (found.distance[UP > 0] == SKY_DISTANCE).all()


def test_walls_stand_upright_and_meet_across_an_uneven_seam():
    distance = rooms.room(3, furniture=0).render(WIDTH)[1]
    bias = np.linspace(0, 1, WIDTH) ** 4 * (0.05 + 0.04 * np.sin(np.radians(UP)))[:, None]
    found = world(rooms.estimated(distance, seam=0) * 0.9 + bias)
    assert abs(found.distance[:, 0] / found.distance[:, -1] - 1).max() < 0.02
    reach = (found.distance * np.cos(np.radians(UP))[:, None])[abs(UP) < 8]
    assert (reach.max(axis=0) / reach.min(axis=0)).max() < 1.05
    assert abs(rooms.heights(found)[UP < -45]).max() < 0.01


def test_uneven_pole_rows_leave_no_spike():
    depth = rooms.estimated(rooms.room(4).render(WIDTH)[1])
    depth[[0, 1, -2, -1]] = np.random.default_rng(0).uniform(0.82, 1, (4, WIDTH))
    assert np.ptp(world(depth).distance[[0, -1]], axis=1).max() < 0.01


def test_near_may_be_dark_and_holes_are_filled():
    distance = rooms.room(5).render(WIDTH)[1]
    depth = (1 - rooms.estimated(distance)).clip(0.001)
    depth[np.random.default_rng(0).random(depth.shape) < 0.05] = 0
    assert rooms.misplaced(world(depth, near_is="dark", zero="missing").distance, distance) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_fine_grain_does_not_change_the_size_of_a_crowded_room(seed):
    distance = rooms.room(seed, furniture=12, size=(2.8, 3.2)).render(512)[1]
    depth = rooms.estimated(distance).repeat(2, axis=0).repeat(2, axis=1) * 0.9 + 0.05
    grain = np.random.default_rng(seed).uniform(-0.01, 0.01, depth.shape)
    change = world(depth + grain).distance / world(depth).distance
    assert abs(np.median(change[abs(latitudes(512)) < 0.2]) - 1) < 0.015
