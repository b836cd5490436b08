"""A second eye in ray-traced places, held to what is truly there."""

import io
from functools import cache

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.rgbd import Pose, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.shape.stored import StoredShape
from ldm3d_blender.panorama.sphere import latitudes, pixel_directions
from ldm3d_blender.panorama.viewpoint.exact import rendered_shape
from ldm3d_blender.panorama.viewpoint.raycast_mesh import RaycastMesh
from ldm3d_blender.panorama.viewpoint.routes import routes
from ldm3d_blender.panorama.viewpoint.standing import ground_at
from ldm3d_blender.panorama.viewpoint.view import draw, patched
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MeshSettings
from tests.panorama import rooms
from tests.panorama.rooms import Ball, Block, Place

HEIGHT = 256
EYE = np.array([0, 0, 1.6])
RAYS = pixel_directions(HEIGHT, 2 * HEIGHT)
AREA = np.broadcast_to(np.cos(latitudes(HEIGHT))[:, None], RAYS.shape[:2])
TABLE, WARDROBE = Block((1, -0.5, 0), (2, 0.5, 0.45)), Block((-2.2, -0.5, 0), (-1.5, 0.5, 2))
MEASURED = rooms.metric_rgbd(*rooms.room(furniture=0).render(2 * HEIGHT))
PLACES = {
    "room": rooms.room(3),
    "park": rooms.park(4),
    "furnished": Place((*rooms.room(furniture=0, size=(3.5, 3.6)).shapes, TABLE, WARDROBE)),
    "hill": Place((Ball((0, 12, -38.16), 40),)),
}


@cache
def seen(name, degrees=0):
    color, distance = PLACES[name].render(2 * HEIGHT, tilt=rooms.tilted(degrees))
    shape = Shape(np.minimum(distance, np.float32(SKY_DISTANCE)), tilt=rooms.tilted(degrees))
    mesh = layered_mesh(color, shape, MeshSettings(triangles=40_000, head_travel=1.5), SILENT)
    return color, RaycastMesh(mesh, HEIGHT)


def share(part, whole):
    return AREA[part & whole].sum() / AREA[whole].sum()


@pytest.mark.parametrize(
    ("name", "degrees", "move"),
    [("room", 0, (0, -1.5, 0)), ("room", 8, (-1.1, 1, 0)), ("park", 0, (1.2, 0.9, 0))],
)
def test_what_is_kept_is_true_and_what_was_hidden_is_inpainted(name, degrees, move):
    (color, world), place = seen(name, degrees), PLACES[name]
    view = draw(world, EYE + move, MEASURED)
    true_color, true = place.trace(EYE + move, RAYS)
    from_first = RAYS * np.minimum(true, 1e4)[..., None] + move
    reach = np.linalg.norm(from_first, axis=-1)
    was_hidden = place.trace(EYE, from_first / reach[..., None])[1] < 0.99 * reach
    kept = ~view.inpaint_mask
    assert share(abs(np.minimum(view.distance, 30) / np.minimum(true, 30) - 1) < 0.03, kept) > 0.98
    assert share(view.inpaint_mask, was_hidden) > 0.95
    assert np.average(kept, weights=AREA) > 0.75
    drawn = patched(view.warped(color), view.fill, view.is_fill)
    assert share(abs(drawn.astype(int) - true_color).max(axis=-1) < 8, kept) > 0.97
    # No colour of these places is this dark, so it would be a hole.
    assert drawn.max(axis=-1).min() > 30


def test_furniture_whose_depth_is_estimated_is_inpainted_where_the_move_distorts_it():
    world, eye = seen("furnished")[1], np.array([1.5, 1.2, 1.6])
    exact, guessed = (draw(world, eye, each) for each in (MEASURED, Rgbd(MEASURED.color, MEASURED.depth)))
    heights = eye[2] + RAYS[..., 2] * exact.distance
    top, rest = abs(heights - TABLE.high[2]) < 0.005, (heights < 0.01) | (heights > 1.7)
    top &= exact.distance < 2.3
    assert share(guessed.inpaint_mask, top) > 0.8 > 0.3 > share(exact.inpaint_mask, top)
    assert share(guessed.inpaint_mask != exact.inpaint_mask, rest) < 0.01


def test_floor_that_was_seen_only_from_afar_is_inpainted():
    view = draw(seen("furnished")[1], np.array([0, 3, 1.6]), MEASURED)
    underfoot = slice(-HEIGHT // 16, None)
    assert view.is_seen[underfoot].all() and view.inpaint_mask[underfoot].all()


@pytest.mark.parametrize("seed", range(3))
def test_no_painted_depth_moves_what_is_kept_or_stands_where_the_first_eye_saw_nothing(seed):
    move = np.array([0, -1.5, 0])
    view = draw(seen("room")[1], EYE + move, MEASURED)
    painted = np.exp(np.random.default_rng(seed).uniform(-3, 5, view.distance.shape)).astype(np.float32)
    distance = view.with_new_depth(painted, 1.6)
    changed = distance != view.distance
    assert changed.any() and not changed[~view.inpaint_mask].any()
    points = RAYS[changed] * distance[changed, None] + move
    reach = np.linalg.norm(points, axis=-1)
    assert np.mean(reach > 0.95 * PLACES["room"].trace(EYE, points / reach[:, None])[1]) > 0.95
    assert points[:, 2].min() > -1.7


@pytest.mark.parametrize(
    ("spot", "words"),
    [
        ((1.5, 0), "inside furniture"),
        ((-1.8, 0), "inside"),
        ((0, 5), "beyond a wall"),
        ((0, -3.55), "a wall"),
    ],
)
def test_a_spot_where_nobody_can_stand_is_refused(spot, words):
    with pytest.raises(UserError, match=words):
        ground_at(seen("furnished")[1], *spot)


@pytest.mark.parametrize("spot", [(0, 2), (0.7, 0), (2.9, 0), (-1.2, 0.2)])
def test_open_floor_is_accepted_even_behind_a_table(spot):
    assert ground_at(seen("furnished")[1], *spot) == pytest.approx(0, abs=0.08)


def test_the_ground_may_slope():
    assert ground_at(seen("hill")[1], 0, 2) == pytest.approx(np.sqrt(40**2 - 10**2) - 38.16, abs=0.03)


def test_the_eye_of_a_render_is_measured_from_the_floor_and_not_the_table_under_it():
    place = Place((*rooms.room(furniture=0).shapes, Block((-0.4, -0.4, 0), (0.4, 0.4, 0.7))))
    z = place.render(128, eye_height=1.4)[1]
    assert rendered_shape(z).eye_height == pytest.approx(1.4, abs=0.001)
    z = rooms.park().render(128, eye_height=30)[1]
    assert rendered_shape(z).eye_height == 1.6


def test_stops_in_sight_are_linked_to_their_neighbours_and_the_rest_through_the_wall():
    place = Place((Block((-50, -50, -1), (50, 50, 0)), Block((-50, 1, 0), (50, 1.2, 3))))
    eyes, headings = [(0, 0, 1.6), (3, 0, 1.6), (6, 0, 1.6), (5.5, 3, 1.6)], [0, 90, -130, 40]
    poses = [Pose(e, h) for e, h in zip(eyes, headings, strict=True)]
    # Turning to the left moves what is seen to the right.
    distances = [
        np.roll(place.trace(eye, pixel_directions(180, 360))[1], heading, axis=1)
        for eye, heading in zip(eyes, headings, strict=True)
    ]
    assert routes(poses, distances) == [(0, 1, True), (1, 2, True), (2, 3, False)]


def test_a_captured_shape_is_cut_at_its_own_edges_whatever_colour_it_is_given():
    shape = rendered_shape(PLACES["park"].render(2 * HEIGHT)[1])
    file = io.BytesIO(StoredShape.of(shape, np.zeros_like(shape.distance)).to_png())
    stored = StoredShape.from_png(Image.open(file)).shape
    grey, move = np.full((*RAYS.shape[:2], 3), 128, np.uint8), np.array([0.4, 0.3, 0])
    mesh = layered_mesh(grey, stored, MeshSettings(triangles=40_000), SILENT)
    found = draw(RaycastMesh(mesh, HEIGHT), EYE + move, MEASURED).distance
    assert rooms.misplaced(found, PLACES["park"].trace(EYE + move, RAYS)[1]) < 0.01
