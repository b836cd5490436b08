"""Objects in the solve, with depth that melts them into the floor and the wall as LDM3D's does."""

from functools import cache

import cv2
import numpy as np
import pytest

from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.shape.outlines import cut_out, with_legs
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes
from tests.panorama import interiors, rooms
from tests.panorama.rooms import Block

WIDTH = 512
RISE = np.sin(latitudes(WIDTH // 2))[:, None]
BARE = interiors.Interior(interiors.living_room(0).shapes[:5] + interiors.living_room(0).shapes[8:], 0.4)
WEST = BARE.shapes[2].high[0]
THINGS = {
    "dresser": interiors.on_legs((1.6, 0.2, 0.22), (2.1, 1.2, 0.85)),
    "table": interiors.on_legs((-0.5, -1.9, 0.68), (0.6, -1.1, 0.78)),
    "painting": (Block((WEST, -0.5, 1.2), (WEST + 0.02, 0.5, 1.9)),),
    "rug": (Block((-1.2, 0.6, 0), (0.2, 1.8, 0.004)),),
}
ROOM = BARE.with_shapes(*(shape for each in THINGS.values() for shape in each))


@cache
def solved(has_objects):
    """Neither the depth nor the labels have the legs, and the depth is blurred over three degrees."""
    color, true = ROOM.render(WIDTH)
    bodies = [each[:1] for each in THINGS.values()]
    legless = BARE.with_shapes(*(each[0] for each in bodies)).render(WIDTH)[1]
    depth = cv2.GaussianBlur(interiors.misjudged(legless), (0, 0), 2)
    objects = ROOM.labels(bodies) if has_objects else None
    return solve_shape(Rgbd(color, depth, objects=objects)).distance, true


@cache
def mask(name):
    return ROOM.labels([THINGS[name]]) > 0


@pytest.mark.parametrize("name", ["dresser", "table"])
def test_a_thing_on_legs_stands_where_it_is(name):
    with_objects, without = (abs(np.divide(*solved(each)) - 1)[mask(name)] for each in (True, False))
    assert (with_objects > 0.1).mean() < min(0.15, (without > 0.1).mean() / 2)


def test_a_table_is_as_high_as_its_legs():
    found, true = (EYE_HEIGHT + each * RISE for each in solved(True))
    assert np.median(found[abs(true - 0.78) < 1e-4]) == pytest.approx(0.78, abs=0.07)


def test_a_rug_lies_on_the_floor_and_a_painting_on_its_wall():
    found = solved(True)[0]
    assert abs(EYE_HEIGHT + found * RISE)[mask("rug")].max() < 0.02
    ratio = found / BARE.render(WIDTH)[1]
    beside = np.roll(mask("painting"), 20, axis=0) & ~mask("painting") & (RISE > -0.3)
    assert np.median(ratio[mask("painting")]) == pytest.approx(np.median(ratio[beside]), abs=0.02)


def test_legs_are_traced_from_the_colour():
    color, whole = ROOM.render(WIDTH)[0], ROOM.labels(THINGS.values())
    bodies = ROOM.labels([each[:1] for each in THINGS.values()])
    traced = with_legs(bodies, color)
    for label in 1, 2:
        found, true = (np.nonzero(each == label)[0].max() for each in (traced, whole))
        assert abs(found - true) <= 1
    assert (traced != whole)[whole == 0].sum() < (whole != bodies).sum() / 2


def test_exact_depth_heeds_no_objects():
    color, true = ROOM.render(WIDTH)
    exact = rooms.metric_rgbd(color, true)
    wrong = np.roll(ROOM.labels(THINGS.values()), 9, axis=1)
    found = solve_shape(Rgbd(color, exact.depth, exact.meaning, objects=wrong)).distance
    np.testing.assert_array_equal(found, solve_shape(exact).distance)


def test_outdoors_a_thing_is_cut_out_and_stands_on_the_ground():
    crate = Block((1.5, 1.5, 0), (2.4, 2.4, 0.9))
    park = interiors.Interior((*rooms.park(0, trees=0).shapes, crate), sky=(120, 170, 240))
    (color, true), objects = park.render(WIDTH), park.labels([(crate,)])
    depth = cv2.GaussianBlur(rooms.estimated(true), (0, 0), 1.5)
    with_objects, without = (
        (abs(solve_shape(Rgbd(color, depth, objects=each)).distance / true - 1)[objects > 0] > 0.1).mean()
        for each in (objects, None)
    )
    assert with_objects < min(0.05, without / 2)


@pytest.mark.parametrize("seed", range(4))
def test_any_labels_of_any_size_give_a_world(seed):
    rng = np.random.default_rng(seed)
    color, true = (ROOM if seed % 2 else rooms.park(seed)).render(128)
    objects = rng.integers([1, 0, 0, 65533][seed], [2, 3, 40, 65536][seed], (4**seed, 2 * 4**seed), np.uint16)
    found = solve_shape(Rgbd(color, rooms.estimated(true), objects=objects)).distance
    assert (np.isfinite(found) & (found > 0.3)).all()


def test_an_outline_across_the_seam_becomes_a_step():
    objects = np.zeros((180, 360), np.uint16)
    objects[40:70, :20] = objects[40:70, -20:] = 7
    sharp = np.where(objects, np.float32(0.8), np.float32(0.3))
    soft = np.roll(cv2.blur(np.roll(sharp, 180, axis=1), (3, 3)), 180, axis=1)
    np.testing.assert_allclose(cut_out(soft, objects), sharp, atol=1e-5)
