"""Indoors or out, where depth alone would put a ceiling on the sky."""

import numpy as np
import pytest

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import latitudes
from tests.panorama import interiors, rooms

WIDTH = 256
UP = np.degrees(latitudes(WIDTH // 2))
WHITE, GREY, BLUE = (250, 250, 252), (185, 188, 194), (110, 160, 235)


def lidded(top, is_barred=False, size=(3, 5), gap=0):
    """A yard whose depth has a lid 3.5 m up, and whose picture has `top` there. `gap` columns are open."""
    color, distance = rooms.room(1, furniture=0, size=size, ceiling=3.5).render(WIDTH)
    is_top = distance * np.sin(np.radians(UP))[:, None] > 1.89
    color = (color.mean(axis=-1, keepdims=True) * [0.7, 0.62, 0.55]).astype(np.uint8)
    is_bar = (np.add.outer(np.arange(WIDTH // 2), np.arange(WIDTH)) % 7 < 3) & is_barred
    color[is_top & ~is_bar] = top
    is_gap = (np.arange(WIDTH) < gap) & (UP > 0)[:, None]
    color[is_gap] = top
    distance[is_gap & (UP < 50)[:, None]] = np.inf
    return color, distance, is_top


@pytest.mark.parametrize("is_barred", [False, True], ids=["open", "through girders"])
@pytest.mark.parametrize(("top", "gap"), [(WHITE, 0), (BLUE, 60), (GREY, 100)], ids=["white", "blue", "grey"])
def test_daylight_overhead_is_sky_and_the_walls_stay(top, gap, is_barred):
    color, distance, _ = lidded(top, is_barred, gap=gap)
    found = solve_shape(Rgbd(color, rooms.estimated(distance))).distance
    assert (found[UP > 45] == SKY_DISTANCE).all()
    walls = np.s_[abs(UP) < 10, gap + 5 :]
    assert rooms.misplaced(found[walls], distance[walls]) < 0.03


@pytest.mark.parametrize(
    "top", [(205, 203, 198), (228, 228, 226), (228, 220, 200), (90, 85, 80), BLUE, (170, 60, 210)]
)
def test_a_ceiling_of_any_paint_stays_on_its_walls(top):
    color, distance, _ = lidded(top)
    heights = rooms.heights(solve_shape(Rgbd(color, rooms.estimated(distance))))
    np.testing.assert_allclose(heights[UP > 45], 3.5, rtol=0.05)


@pytest.mark.parametrize("top", [GREY, (200, 200, 200)], ids=["cool", "neutral"])
def test_a_grey_top_that_outshines_a_walled_yard_is_sky(top):
    color, distance, _ = lidded(top)
    found = solve_shape(Rgbd(color, rooms.estimated(distance)))
    assert found.is_sky[UP > 45].all()
    assert rooms.misplaced(found.distance[abs(UP) < 10], distance[abs(UP) < 10]) < 0.03


@pytest.mark.parametrize(
    ("row", "paint"), [(20, WHITE), (57, WHITE), (66, GREY)], ids=["lamp", "high window", "door as light"]
)
def test_a_grey_top_that_has_a_rival_is_a_ceiling(row, paint):
    color, distance, _ = lidded(GREY)
    color[row : row + 3, 40:43] = paint
    assert not solve_shape(Rgbd(color, rooms.estimated(distance))).is_sky.any()


def test_a_light_ceiling_round_a_burnt_out_lamp_is_a_ceiling():
    color, distance, _ = lidded((215, 215, 215))
    color[10:25, 40:70] = 255
    assert not solve_shape(Rgbd(color, rooms.estimated(distance))).is_sky.any()


def test_walls_that_are_bluer_than_a_grey_sky_do_not_make_it_a_ceiling():
    color, distance, is_top = lidded(GREY)
    color[~is_top] = color[~is_top][:, ::-1]
    assert solve_shape(Rgbd(color, rooms.estimated(distance))).is_sky[UP > 45].all()


def test_the_place_may_be_given():
    color, distance, _ = lidded(WHITE)
    indoors = solve_shape(Rgbd(color, rooms.estimated(distance)), "indoor")
    np.testing.assert_allclose(rooms.heights(indoors)[UP > 45], 3.5, rtol=0.05)
    outdoors = solve_shape(Rgbd(lidded((90, 85, 80))[0], rooms.estimated(distance)), "outdoor").distance
    assert (outdoors[UP > 45] == SKY_DISTANCE).all()
    assert rooms.misplaced(outdoors[abs(UP) < 10], distance[abs(UP) < 10]) < 0.03


def test_indoors_roofs_a_place_whose_depth_has_none():
    color, distance = rooms.park(0).render(WIDTH)
    heights = rooms.heights(solve_shape(Rgbd(color, rooms.estimated(distance)), "indoor"))
    assert np.ptp(heights[UP > 60]) < 0.3
    assert 2.5 < heights[0, 0] < 10


def test_a_networks_lid_on_a_white_sky_is_opened():
    color, distance, is_top = lidded(WHITE)
    wavy = interiors.wavy_disparity(distance, error=0.05)
    found = solve_shape(Rgbd(color, wavy / wavy.max(), DepthMeaning("disparity"))).distance
    assert ((found == SKY_DISTANCE) == is_top).mean() > 0.99


def test_lamps_do_not_open_a_ceiling():
    color, distance, is_top = lidded((190, 190, 190))
    color[is_top & (np.arange(WIDTH) % 128 < 85) & (abs(UP - 62) < 18)[:, None]] = WHITE
    wavy = interiors.wavy_disparity(distance, error=0.05)
    assert not solve_shape(Rgbd(color, wavy / wavy.max(), DepthMeaning("disparity"))).is_sky.any()


@pytest.mark.parametrize("seed", range(3))
def test_a_grey_sky_over_houses_all_round_is_no_ceiling(seed):
    tops = iter(np.random.default_rng(seed).permutation(np.linspace(3.5, 10, 8)))
    places = [(x, y) for x in (-9, 0, 9) for y in (-9, 0, 9) if x or y]
    houses = (rooms.Block((x - 4.5, y - 4.5, 0), (x + 4.5, y + 4.5, next(tops))) for x, y in places)
    color, distance = interiors.Interior((interiors.FLOOR, *houses), sky=(180, 181, 183)).render(WIDTH)
    lid = np.where(UP > 0, 6.5 / np.sin(np.radians(UP)), np.inf)[:, None]
    found = solve_shape(Rgbd(color, rooms.estimated(np.where(np.isinf(distance), lid, distance))))
    assert found.is_sky[UP > 70].all()
