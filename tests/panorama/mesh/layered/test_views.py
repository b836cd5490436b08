"""What a moved head sees, against places whose truth is known."""

import numpy as np
import pytest

from ldm3d_blender.imaging.filters import blur
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, direction_uv
from tests.panorama.mesh.layered.looking import Viewer, build, misplaced, random_rays, unit
from tests.panorama.rooms import Ball, Block, Place, distance_map, park, room

EYE = np.array([0, 0, EYE_HEIGHT])
BARE = room(0, furniture=0, size=(5, 6), ceiling=3).shapes
RED, GREY = (255, 0, 0), (110, 110, 110)


def softened(distance):
    return 1 / blur(1 / distance, 3)


def uncovered(viewer, place, head, low, high):
    """A look at the points that the eye cannot see, through the box from `low` to `high`."""
    rays = unit(np.random.default_rng(0).uniform(low, high, (3000, 3)) - EYE - head)
    true = place.trace(EYE + head, rays)[1]
    points = head + rays * true[:, None]
    is_hidden = place.trace(EYE, unit(points))[1] < 0.8 * np.linalg.norm(points, axis=1)
    assert is_hidden.sum() > 50
    return viewer.look(head, rays[is_hidden]), true[is_hidden]


@pytest.mark.parametrize(("blur", "share"), [(np.asarray, 1 / 3), (softened, 1 / 2)], ids=["exact", "soft"])
def test_far_less_is_misplaced_than_on_a_sphere_of_as_many_triangles(blur, share):
    scores = []
    for place in room(3), room(4), park(3):
        color, distance = place.render(1024)
        distances = distance_map(blur(distance_map(distance).distance))
        meshes = build(color, distances.distance), uv_sphere(distances, 40_000)
        scores.append([misplaced(each, place) for each in meshes])
    layered, sphere = np.transpose(scores)
    assert (layered < sphere).all()
    assert layered.sum() < share * sphere.sum()


def test_a_soft_edge_moves_onto_the_colours_outline():
    place = Place((*BARE, Block((-0.4, 2, 0), (0.4, 2.1, 3))))
    color, distance = place.render(1024)
    viewer = Viewer(build(color, np.roll(softened(distance), 1, axis=1)))
    rays = unit(np.linspace((-0.6, 2, 0), (0.6, 2, 0), 950))
    # A cut keeps with the block the 0.4 pixel, or 5 mm, over which filtering spreads its colour.
    with_rim = Place((*BARE, Block((-0.405, 2, 0), (0.405, 2.1, 3))))
    wrong = abs(viewer.look((0, 0, 0), rays).distance / with_rim.trace(EYE, rays)[1] - 1) > 0.1
    # Ten rays to a pixel, and two outlines.
    assert wrong.sum() <= 12


@pytest.mark.parametrize("soften", [np.asarray, softened], ids=["exact", "soft"])
@pytest.mark.parametrize("place", [room(3), park(3)], ids=["room", "park"])
def test_from_the_eye_the_panorama_is_unchanged(place, soften):
    color, distance = place.render(1024)
    color = blur(color.astype(np.float32), 1).round().astype(np.uint8)
    viewer = Viewer(build(color, soften(distance_map(distance).distance)))
    assert viewer.mesh.is_fill.sum() > 1000
    # Through the faces that lie over the fill, which are the ones that could differ.
    rays = unit(viewer.vertices[viewer.faces[viewer.mesh.is_fill]].mean(axis=1)[::3])
    sight = viewer.look((0, 0, 0), rays)
    assert viewer.mesh.is_fill[sight.face].mean() < 0.002
    slip = (viewer.uv(sight) - direction_uv(rays) + 0.5) % 1 - 0.5
    assert np.percentile(np.hypot(*(slip * (1024, 512)).T), 99) < 0.5


def test_depth_that_belongs_to_another_picture_is_not_cut():
    rng = np.random.default_rng(0)
    leaves = blur(rng.uniform(0, 255, (256, 512, 3)).astype(np.float32), 1).astype(np.uint8)
    assert not build(leaves, softened(room(3).render(512)[1])).is_fill.any()


def test_foliage_stays_in_one_piece():
    color, distance = Place(BARE).render(1024)
    is_leaf = np.zeros(distance.shape, bool)
    is_leaf[200:280, 470:550] = np.random.default_rng(0).random((40, 40)).repeat(2, 0).repeat(2, 1) < 0.6
    color[is_leaf], distance[is_leaf] = (20, 90, 20), 2
    viewer, head = Viewer(build(color, distance)), np.array([0.4, 0, 0])
    rays = unit(np.random.default_rng(1).uniform((-0.3, 2, -0.1), (0.3, 2, 0.5), (500, 3)) - head)
    assert (viewer.look(head, rays).distance < 2.5).all()


@pytest.mark.parametrize("place", [Place(BARE), Place((Block((-1e4, -1e4, -1), (1e4, 1e4, 0)),))])
def test_floors_and_corners_are_not_cut(place):
    assert not build(*place.render(1024)).is_fill.any()


@pytest.mark.parametrize("is_soft", [False, True])
@pytest.mark.parametrize("head", [(0.5, 0, 0), (-0.35, 0, 0.35), (0, 0, -0.5)])
def test_nothing_of_the_foregrounds_colour_is_left_behind(head, is_soft):
    place = Place((*BARE, Ball((0, 2, 1.6), 0.4)))
    distance = place.render(1024)[1]
    # As from a camera, the outline's pixels mix both colours.
    cover = blur((distance == Place(BARE).render(1024)[1]).astype(np.float32), 1)
    color = (cover[..., None] * GREY + (1 - cover[..., None]) * RED).round().astype(np.uint8)
    viewer, head = Viewer(build(color, softened(distance) if is_soft else distance)), np.array(head)
    sight = viewer.look(
        head, unit(np.random.default_rng(0).uniform((-1, 2, -1), (1, 2, 1), (6000, 3)) - head)
    )
    is_background = np.linalg.norm(sight.point - (0, 2, 0), axis=1) > 0.8
    assert viewer.mesh.is_fill[sight.face].mean() > 0.03
    assert abs(viewer.colors(sight, color)[is_background] - GREY).max() < 12


def test_the_floor_goes_on_under_furniture():
    place = Place((*BARE, Block((-0.5, 1.5, 0), (0.5, 2, 0.8))))
    viewer = Viewer(build(*place.render(1024)))
    with_rim = Place((*BARE, Block((-0.51, 1.5, 0), (0.51, 2.01, 0.81))))
    sight, _ = uncovered(viewer, with_rim, np.array([0.35, 0, 0.35]), (-1, 2, 0), (1, 4, 0.1))
    assert abs(sight.point[:, 2] + EYE_HEIGHT).max() < 0.08


def test_a_post_hides_a_cupboard_that_hides_a_wall():
    place = Place((*BARE, Block((-0.1, 1.5, 0), (0.1, 1.6, 3)), Block((-0.6, 3, 0), (0.6, 3.1, 1.8))))
    viewer = Viewer(build(*place.render(1024)))
    sight, true = uncovered(viewer, place, np.array([0.5, 0, 0]), (-1, 3, 0.5), (1, 3, 2.5))
    assert np.mean(abs(sight.distance / true - 1) < 0.1) > 0.93


def test_the_fill_is_as_wide_as_the_head_travel():
    place = Place((*BARE, Block((-2, 2, 0), (1, 2.05, 3))))
    sight, true = uncovered(
        Viewer(build(*place.render(1024), head_travel=1)), place, np.array([0.95, 0, 0]), (1, 2, 1), (2, 2, 2)
    )
    assert np.mean(abs(sight.distance / true - 1) < 0.1) > 0.95


def test_the_fill_has_the_grain_of_what_surrounds_it():
    distance = Place((*BARE, Ball((0, 2, 1.6), 0.4))).render(1024)[1]
    is_ball = distance < Place(BARE).render(1024)[1]
    gravel = np.random.default_rng(0).normal(110, 15, (*distance.shape, 1))
    fill = build(np.where(is_ball[..., None], RED, gravel).astype(np.uint8), distance).fill
    assert 8 < fill[:512][is_ball][:, 1].std() < 22


def test_the_fill_has_grain_as_fine_as_a_4k_panoramas():
    distance = Place((*BARE, Ball((0, 2, 1.6), 0.4))).render(512)[1]
    is_ball = (distance < Place(BARE).render(512)[1]).repeat(8, 0).repeat(8, 1)
    sand = np.random.default_rng(0).normal(110, 15, (2048, 4096, 1)).astype(np.uint8)
    fill = build(np.where(is_ball[..., None], np.uint8(RED), sand), distance).fill
    assert fill.shape == (4096, 4096, 3)
    steps = abs(np.diff(fill[:2048, :, 1].astype(int), axis=1, append=0))
    assert steps[is_ball].mean() > 0.6 * abs(np.diff(sand[..., 0].astype(int))).mean()


@pytest.mark.parametrize("turn", [512, 333])
def test_the_seam_is_no_special_place(turn):
    color, distance = Place((*BARE, Ball((0, 2, 1.6), 0.4), Block((0.6, 2, 0), (1, 2.4, 1)))).render(1024)
    plain, rolled = (Viewer(build(np.roll(color, by, 1), np.roll(distance, by, 1))) for by in (0, turn))
    cos, sin = np.cos(2 * np.pi * turn / 1024), np.sin(2 * np.pi * turn / 1024)
    rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    head, rays = (
        np.array([0.4, 0, 0.2]),
        unit(random_rays(np.random.default_rng(0), 4000) + np.array([0, 2, 0])),
    )
    ratio = rolled.look(head @ rotation, rays @ rotation).distance / plain.look(head, rays).distance
    assert np.mean(abs(ratio - 1) > 0.05) < 0.005
