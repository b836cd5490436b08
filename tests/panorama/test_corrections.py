"""Ray-traced rooms, corrected with guides and regions, against the rooms that the artist meant."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.corrections.applying import corrected
from ldm3d_blender.panorama.corrections.description import Corrections, RegionCorrection
from ldm3d_blender.panorama.corrections.room_plan import room_plan
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.sphere import direction, pixel_directions
from ldm3d_blender.progress import SILENT
from tests.panorama import rooms
from tests.panorama.rooms import Block, Place

RAYS = pixel_directions(128, 256)
SEEDS = range(4)


def box_room(west, east, south, north, ceiling=2.7, things=()):
    big = 30
    slabs = [((-big, -big, -1), (big, big, 0)), ((-big, -big, ceiling), (big, big, big))]
    slabs += [((-big, -big, 0), (-west, big, big)), ((east, -big, 0), (big, big, big))]
    slabs += [((-big, -big, 0), (big, -south, big)), ((-big, north, 0), (big, big, big))]
    return Place((*(Block(*each) for each in slabs), *things)).render(256)[1]


def quad(*corners):
    return np.array(corners, float)[[[0, 1, 2], [0, 2, 3]]]


def wall(start, end, top=2.7):
    return quad((*start, 0), (*end, 0), (*end, top), (*start, top))


def room_guide(west, east, south, north, ceiling=2.7):
    plan = [(-west, north), (east, north), (east, -south), (-west, -south)]
    walls = [wall(plan[index - 1], plan[index], ceiling) for index in range(4)]
    return np.concatenate([*walls, quad(*((*each, ceiling) for each in plan))])


def correct(distance, *guides, regions=(), reporter=SILENT):
    return corrected(rooms.distance_map(distance), Corrections(guides, regions), reporter).distance


def points(distance):
    return RAYS * distance[..., None] + (0, 0, 1.6)


def off(found, true):
    return abs(found / true - 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_dragging_a_rooms_walls_gives_the_room_that_was_drawn(seed):
    rng = np.random.default_rng(seed)
    old = np.append(rng.uniform(2.2, 4, 4), 2.7)
    new = old + rng.uniform(-1, 1, 5) * (0.7, 0.7, 0.7, 0.7, 0.3)
    found = correct(box_room(*old), room_guide(*new))
    assert np.percentile(off(found, box_room(*new)), 99) < 0.01


@pytest.mark.parametrize("seed", SEEDS)
def test_a_guide_on_exact_walls_changes_nothing(seed):
    place = rooms.room(seed)
    distance = place.render(256)[1]
    west, east, south, north = (
        place.shapes[2].high[0],
        place.shapes[3].low[0],
        place.shapes[4].high[1],
        place.shapes[5].low[1],
    )
    assert off(correct(distance, room_guide(-west, east, -south, north)), distance).max() < 0.005


@pytest.mark.parametrize("north", [2.6, 3.8])
@pytest.mark.parametrize("is_whole", [False, True])
def test_a_picture_follows_its_wall_and_furniture_stays_in_front(north, is_whole):
    picture, table = Block((-1.5, 2.92, 1.3), (-0.5, 3, 2)), Block((0.3, 1.1, 0), (1.1, 1.6, 0.8))
    cupboard = Block((1.8, 2.4, 0), (2.6, 3, 2))
    empty, before = box_room(3, 3, 3, 3), box_room(3, 3, 3, 3, things=(picture, table, cupboard))
    on_picture, on_table, on_cupboard = (
        box_room(3, 3, 3, 3, things=[each]) < empty for each in (picture, table, cupboard)
    )
    guide = room_guide(3, 3, 3, north) if is_whole else wall((-3, north), (3, north))
    found = correct(before, guide)
    x, y, z = np.moveaxis(points(before), -1, 0)
    on_wall = (abs(y - 3) < 1e-3) & (abs(x) < 2) & (z > 0.6) & (z < 2.3)
    assert points(found)[on_wall, 1] == pytest.approx(north, abs=0.02)
    assert north - np.median(points(found)[on_picture, 1]) == pytest.approx(0.08 * north / 3, abs=0.015)
    assert off(found, before)[on_table].max() < 0.02
    assert north - np.median(points(found)[on_cupboard, 1]) > 0.2
    assert points(found)[..., 2].min() > -0.01
    assert off(found, before)[RAYS[..., 1] < -0.1].max() < 0.002


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bulging_noisy_room_is_made_flat(seed):
    rng = np.random.default_rng(seed)
    size = rng.uniform(2.5, 4, 4)
    true = box_room(*size)
    x, y, z = np.moveaxis(points(true), -1, 0)
    bulge = 0.12 * np.sin(0.6 * x + rng.uniform(0, 6)) * np.cos(0.5 * y) * np.sin(np.pi * z / 2.7)
    before = (true * np.exp(bulge + rng.normal(0, 0.002, true.shape) * (z > 0.01))).astype(np.float32)
    assert np.percentile(off(before, true), 95) > 0.02
    assert np.percentile(off(correct(before, room_guide(*size)), true), 95) < 0.01


def test_a_curved_guide_takes_hold_as_one_surface():
    def round_room(radius):
        return np.minimum(box_room(20, 20, 20, 20), radius / np.hypot(RAYS[..., 0], RAYS[..., 1]))

    ring = 3.6 * direction(np.linspace(0, 2 * np.pi, 49), 0)[:, :2].astype(float).round(5)
    guide = np.concatenate([wall(ring[index], ring[index + 1]) for index in range(48)])
    is_level = abs(RAYS[..., 2]) < 0.25
    assert off(correct(round_room(3), guide), round_room(3.6))[is_level].max() < 0.01


def test_a_plane_levels_a_bed_and_leaves_the_floor():
    bed = Block((-0.8, 1, 0), (0.8, 2.8, 0.5))
    true = box_room(3, 3, 3, 3, things=[bed])
    on_top = abs(points(true)[..., 2] - 0.5) < 1e-4
    ramp = np.where(on_top, true * (1 - 0.12 * (points(true)[..., 1] - 1)), true).astype(np.float32)
    found = correct(ramp, quad((-0.8, 1, 0.5), (0.8, 1, 0.5), (0.8, 2.8, 0.5), (-0.8, 2.8, 0.5)))
    assert np.percentile(off(found, true)[on_top], 95) < 0.01
    assert off(found, true)[points(true)[..., 2] < 1e-4].max() < 0.005


def test_a_tilted_panorama_is_corrected_in_the_worlds_axes():
    tilt = rooms.tilted(6)
    shape = replace(
        rooms.distance_map(rooms.room(0, 0, (3, 3)).render(256, 1.3, tilt)[1]), tilt=tilt, eye_height=1.3
    )
    found = corrected(shape, Corrections((room_guide(3.5, 3.5, 3.5, 3.5),)), SILENT).distance
    assert np.percentile(off(found, rooms.room(0, 0, (3.5, 3.5)).render(256, 1.3, tilt)[1]), 99) < 0.01


@pytest.mark.parametrize(
    "guide", [wall((-9, 9), (9, 9)), wall((0, 1), (0, 2)), np.zeros((2, 3, 3)), np.empty((0, 3, 3))]
)
def test_a_guide_near_nothing_changes_nothing_and_says_so(guide):
    said, before = [], box_room(3, 3, 3, 3)
    assert np.array_equal(correct(before, guide, reporter=SimpleNamespace(notice=said.append)), before)
    assert "No surface" in said[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_flatten_closes_a_window_and_leaves_what_stands_before_it(seed):
    rng = np.random.default_rng(seed)
    # The window is behind the eye, across the seam, and the circle takes in some ceiling.
    lamp = Block((0.3, -2.1, 0), (0.4, -2, 1.9))
    true, empty = box_room(3, 4, 3, 3, things=[lamp]), box_room(3, 4, 3, 3)
    x, y, z = np.moveaxis(points(true), -1, 0)
    is_window = (abs(y + 3) < 1e-3) & (abs(x) < 0.8) & (abs(z - 1.8) < 0.6)
    before = np.where(is_window, rng.choice([8, 30, np.inf], true.shape), true).astype(np.float32)
    region = RegionCorrection("flatten", (180 + rng.uniform(-3, 3), 6, rng.uniform(46, 56)))
    assert off(correct(before, regions=(region,)), true)[true == empty].max() < 0.01
    assert off(correct(before, regions=(region,)), true)[is_window | (true < empty)].max() < 0.003
    moved = correct(before, room_guide(3, 4, 3.5, 3), regions=(region,))
    assert points(moved)[is_window, 1] == pytest.approx(-3.5, abs=0.02)


def test_set_distance_and_make_sky_change_only_their_region():
    before, inside = box_room(3, 3, 3, 3), RAYS @ direction(np.radians(90), 0) >= np.cos(np.radians(10))
    sky, near = RegionCorrection("sky", (90, 0, 20)), RegionCorrection("distance", (90, 0, 20), metres=2)
    assert np.array_equal(correct(before, regions=(sky,)), np.where(inside, SKY_DISTANCE, before))
    found = correct(before, regions=(near,))
    assert np.array_equal(found[~inside], before[~inside])
    assert np.median(found[inside]) == pytest.approx(2, abs=1e-4)
    assert np.ptp(points(found)[inside, 0]) < 1e-4
    assert (correct(before, regions=(sky, near))[inside] == 2).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_plan_of_a_turned_furnished_room_has_its_four_corners(seed):
    place, angle = rooms.room(seed), 0.4 * seed
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    plan = room_plan(rooms.distance_map(place.render(256, tilt=turn)[1]))
    xs, ys = (
        (place.shapes[2].high[0], place.shapes[3].low[0]),
        (place.shapes[4].high[1], place.shapes[5].low[1]),
    )
    true = np.array([(x, y) for x in xs for y in ys]) @ turn[:2, :2]
    assert len(plan.corners) == 4
    assert np.linalg.norm(true[:, None] - plan.corners, axis=-1).min(axis=1).max() < 0.02
    assert plan.ceiling == pytest.approx(2.7, abs=0.005)


def test_a_park_has_no_room():
    with pytest.raises(UserError, match="no ceiling"):
        room_plan(rooms.distance_map(rooms.park().render(256)[1]))
