"""Distance and disparity, and what holds for any depth at all."""

import itertools

import numpy as np
import pytest

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import latitudes
from tests.panorama import interiors, rooms

pytestmark = pytest.mark.filterwarnings("error")

WIDTH = 256
UP = np.degrees(latitudes(WIDTH // 2))
GREY = np.full((32, 64, 3), 128, np.uint8)
DISPARITY = DepthMeaning("disparity")
SCAN = DepthMeaning("linear", "dark", metres=100, zero="missing")


def world(depth, meaning):
    return solve_shape(Rgbd(GREY, depth.astype(np.float32), meaning))


@pytest.mark.parametrize("eye_height", [0.5, 1.25, 6])
def test_metric_depth_keeps_its_scale_and_camera_height(eye_height):
    color, distance = rooms.park(1).render(WIDTH, eye_height)
    found = solve_shape(rooms.metric_rgbd(color, distance))
    assert found.eye_height == pytest.approx(eye_height, abs=0.002)
    assert rooms.misplaced(found.distance, distance, tolerance=0.002) < 0.0001


@pytest.mark.parametrize("degrees", [-9, 3])
@pytest.mark.parametrize("is_metric", [True, False])
def test_a_crooked_camera_is_levelled(degrees, is_metric):
    color, distance = rooms.room(2).render(WIDTH, tilt=rooms.tilted(degrees))
    found = solve_shape(rooms.metric_rgbd(color, distance)) if is_metric else world(1 / distance, DISPARITY)
    np.testing.assert_allclose(found.tilt, rooms.tilted(degrees), atol=0.01)
    assert abs(rooms.heights(found)[UP < -60]).max() < 0.01


def test_a_table_under_the_camera_is_not_the_floor():
    place = rooms.Place((*rooms.room(3).shapes, rooms.Block((-0.7, -0.7, 0.7), (0.7, 0.7, 0.75))))
    found = solve_shape(rooms.metric_rgbd(*place.render(WIDTH)))
    assert found.eye_height == pytest.approx(1.6, abs=0.005)


@pytest.mark.parametrize("is_metric", [True, False])
def test_a_bed_that_fills_the_view_is_not_the_floor(is_metric):
    bed = rooms.Block((-1.2, -1.6, 0), (0.9, 0.7, 0.6))
    color, distance = rooms.Place((*rooms.room(3, 0, size=(1.6, 2.1)).shapes, bed)).render(WIDTH)
    found = solve_shape(rooms.metric_rgbd(color, distance)) if is_metric else world(0.5 / distance, DISPARITY)
    assert rooms.misplaced(found.distance, distance, tolerance=0.01) == 0
    assert found.eye_height == pytest.approx(1.6, abs=0.005)


@pytest.mark.parametrize(("half_width", "height"), [(3, 0.8), (1.8, 5)], ids=["terrace", "balcony"])
def test_the_ground_beneath_where_one_stands_is_not_the_floor(half_width, height):
    stand = rooms.Block((-half_width, -half_width, 0), (half_width, half_width, height))
    render = rooms.Place((*rooms.park(trees=0).shapes, stand)).render(WIDTH, eye_height=height + 1.6)
    assert solve_shape(rooms.metric_rgbd(*render)).eye_height == pytest.approx(1.6, abs=0.005)


@pytest.mark.parametrize("fault", ["stripes", "pit"])
def test_a_networks_poles_are_repaired_in_metric_depth_too(fault):
    distance = rooms.room(2).render(WIDTH)[1]
    stripes = np.random.default_rng(0).uniform(-0.15, 0.15, WIDTH)
    spoilt = distance * (1 + ((abs(UP) - 84) / 6).clip(0)[:, None] * stripes)
    if fault == "pit":
        spoilt = distance * (1 + ((-UP - 84) / 12).clip(0)[:, None])
    np.testing.assert_allclose(world(spoilt / 100, SCAN).distance, distance, rtol=0.02)


def test_a_networks_metric_depth_has_no_pit_underfoot():
    distance = rooms.room(2).render(WIDTH)[1]
    stripes = np.random.default_rng(0).uniform(0.3, 0.6, WIDTH)
    pit = 1 + ((-UP - 65) / 15).clip(0, 1)[:, None] * stripes
    spoilt = pit / interiors.wavy_disparity(distance, error=0.04)
    assert abs(rooms.heights(world(spoilt / 100, SCAN))[UP < -60]).max() < 0.1


def test_a_wide_gap_of_nearly_zero_is_filled():
    distance = rooms.room(2, furniture=0).render(WIDTH)[1]
    levels = (distance / distance.max() * 255).round()
    levels[58:70, 100:122] = np.random.default_rng(0).integers(2, 8, (12, 22))
    np.testing.assert_allclose(
        world(levels / 255, DepthMeaning("linear", "dark")).distance, distance, rtol=0.15
    )


def test_a_lamp_and_a_table_edge_at_the_poles_stay():
    things = rooms.Ball((0.1, 0, 2.4), 0.15), rooms.Block((0, -0.5, 0.7), (0.8, 0.5, 0.75))
    distance = rooms.Place((*rooms.room(2).shapes, *things)).render(WIDTH)[1]
    np.testing.assert_allclose(world(distance / 100, SCAN).distance, distance, rtol=0.02)


def test_far_lies_beyond_a_distant_mountain():
    place = rooms.Place((*rooms.park().shapes, rooms.Block((-300, 400, 0), (300, 500, 150))))
    found = world(1 / place.render(WIDTH)[1], DepthMeaning("disparity", metres=1, zero="sky"))
    assert 520 < found.far <= 1000


@pytest.mark.parametrize("place", [rooms.room, rooms.park])
@pytest.mark.parametrize("kind", ["disparity", "linear"])
@pytest.mark.parametrize("near_is", ["bright", "dark"])
def test_stretched_depth_is_scaled_by_its_floor(place, kind, near_is):
    distance = place(4).render(WIDTH)[1]
    nearness = rooms.disparity(distance) if kind == "disparity" else 1 - rooms.stretched(distance.clip(0, 40))
    found = world(nearness if near_is == "bright" else 1 - nearness, DepthMeaning(kind, near_is))
    assert found.eye_height == 1.6
    assert rooms.misplaced(found.distance, distance, tolerance=0.01) < 0.001
    assert (found.distance[np.isinf(distance)] == SKY_DISTANCE).all()


def test_eight_bits_leave_no_terraces_and_keep_outlines():
    distance = rooms.room(5).render(1024)[1]
    levels = (distance / 20 * 255).round() / 255
    found = world(levels, DepthMeaning("linear", "dark", metres=20)).distance
    assert abs(found - distance).mean() < 0.5 * abs(levels * 20 - distance).mean()
    assert (np.diff(found[20:150], axis=0) == 0).mean() < 0.1
    assert abs(found - distance).max() < 0.15


@pytest.mark.parametrize("shape", [(1250, 2500), (500, 1030), (255, 500)])
def test_any_size_becomes_two_to_one_with_nothing_between_surfaces(shape):
    depth = np.full(shape, 0.08)
    depth[shape[0] // 3 : shape[0] // 2, shape[1] // 3 : shape[1] // 2] = 0.02
    found = world(depth, SCAN).distance
    assert found.shape == (min(shape[0], 1024), 2 * min(shape[0], 1024))
    assert set(np.unique(found[: len(found) // 2].round(2))) == {2, 8}


def test_a_sparse_scan_with_blind_poles_is_filled():
    distance = rooms.room(6).render(WIDTH, eye_height=1.3)[1]
    is_seen = (np.random.default_rng(0).random(distance.shape) < 0.3) & (abs(UP) < 62)[:, None]
    found = world(np.where(is_seen, distance / 100, 0), SCAN)
    assert rooms.misplaced(found.distance, distance) < 0.02
    assert abs(rooms.heights(found)[UP < -65]).max() < 0.02


def test_an_outdoor_scan_keeps_its_sky_open():
    distance = rooms.park(7).render(WIDTH)[1]
    is_seen = (np.random.default_rng(0).random(distance.shape) < 0.6) & np.isfinite(distance)
    found = world(np.where(is_seen, distance / 100, 0), SCAN).distance
    assert (found[UP > 60] == SKY_DISTANCE).all()
    assert rooms.misplaced(found, distance) < 0.06


def test_a_seam_is_healed_but_an_outline_on_the_seam_is_kept():
    place = rooms.Place((*rooms.room(8, furniture=0).shapes, rooms.Block((0, -2.6, 0), (0.6, -2.2, 1.2))))
    distance = place.render(WIDTH)[1]
    assert rooms.misplaced(world(1 / distance, DISPARITY).distance, distance, tolerance=0.01) == 0
    found = world(np.linspace(0.9, 1, WIDTH) / distance, DISPARITY).distance
    assert np.median(abs(found[:, 0] / found[:, -1] - 1)) < 0.005


def test_a_hole_drawn_as_the_near_end_does_not_float_but_a_near_pole_stays():
    pole = rooms.Block((0.97, 0.2, 0), (1.03, 0.26, 2.7))
    distance = rooms.Place((*rooms.room(9, furniture=0, size=(5, 7)).shapes, pole)).render(512)[1]
    depth = rooms.stretched(distance)
    depth[124:132, 100:102] = 0
    found = world(depth, DepthMeaning("linear", "dark")).distance
    np.testing.assert_allclose(found, distance, rtol=0.05)


def test_noisy_foliage_becomes_one_mass():
    distance = rooms.park(0).render(512)[1]
    rng = np.random.default_rng(0)
    depth = 1 / distance * rng.uniform(0.97, 1.03, distance.shape)
    depth[40:110] = rng.choice([0.05, 0.3], (35, 256)).repeat(2, axis=0).repeat(2, axis=1)
    canopy = world(depth, DISPARITY).distance[50:100]
    assert (abs(np.diff(np.log(canopy))) > 0.5).mean() < 0.03


MEANINGS = [
    DepthMeaning(kind, near_is, metres, zero)
    for kind, near_is, metres in [
        *itertools.product(["estimated", "disparity", "linear"], ["bright", "dark"], [None]),
        ("linear", "dark", 20),
        ("disparity", "bright", 0.5),
    ]
    for zero in ("value", "sky", "missing")
]


@pytest.mark.parametrize("meaning", MEANINGS, ids=lambda each: "-".join(map(str, vars(each).values())))
def test_meaningless_depth_still_gives_a_world(meaning):
    rng = np.random.default_rng(0)
    noise = rng.random((64, 128))
    lone = np.zeros((64, 128))
    lone[30, 30] = 0.5
    flats = [np.full(shape, value) for shape in [(64, 128), (1, 2)] for value in (0, 0.5, 1)]
    for depth in [noise, noise.round(), noise[:5, :9], np.sort(noise, axis=0), lone, *flats]:
        found = world(depth, meaning)
        assert found.distance.dtype == np.float32
        assert ((found.distance > 0) & (found.distance <= SKY_DISTANCE)).all()
        assert 0 < found.eye_height < SKY_DISTANCE
        np.testing.assert_allclose(found.tilt @ found.tilt.T, np.eye(3), atol=1e-5)
