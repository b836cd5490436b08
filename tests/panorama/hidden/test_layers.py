"""Hidden layers of ray-traced places, seen from heads that were not among theirs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.hidden import tiles
from ldm3d_blender.panorama.hidden.changes import fingerprint, still_true
from ldm3d_blender.panorama.hidden.choosing import choose_tiles
from ldm3d_blender.panorama.hidden.layers import HiddenLayers
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.sphere import direction, pixel_directions
from ldm3d_blender.panorama.viewpoint.raycast_mesh import RaycastMesh
from ldm3d_blender.panorama.viewpoint.view import draw
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MeshSettings
from tests.panorama import rooms
from tests.panorama.mesh.layered.looking import Viewer, misplaced, random_rays, unit
from tests.panorama.rooms import Block, Place

EYE, WIDTH = np.array([0, 0, 1.6]), 512
PILLAR, POST = Block((-0.2, 1, 0), (0.2, 1.3, 2.7)), Block((-0.15, 2.6, 0), (0.15, 2.7, 2))
PLACES = {
    "hall": Place((*rooms.room(furniture=0).shapes, PILLAR, POST)),
    "yard": Place((*rooms.park(1, trees=2).shapes, PILLAR, Block((0.3, -3, 0), (0.5, -0.6, 2.2)))),
}


@cache
def captured(name):
    place, heads, height = PLACES[name], tiles.head_offsets(0.5), tiles.view_height(WIDTH)
    color, distance = place.render(WIDTH)
    shape, rays = rooms.distance_map(distance), pixel_directions(height, 2 * height)
    views = (np.minimum(place.trace(EYE + head, rays)[1], SKY_DISTANCE) for head in heads)
    chosen, distances, is_new = choose_tiles(shape.distance, heads, views, tiles.most_tiles(WIDTH))
    texels = (np.arange(tiles.TEXELS) - 0.5) / tiles.ZOOM
    pictures = [
        place.trace(
            EYE + heads[head], direction(*tiles.angles(row + texels[:, None], column + texels, height))
        )[0]
        for head, row, column in chosen
    ]
    basis = fingerprint(color, shape)
    return color, shape, HiddenLayers(heads, height, chosen, distances, is_new, np.array(pictures), basis)


def meshed(color, shape, hidden, triangles=30_000):
    return layered_mesh(color, shape, MeshSettings(triangles=triangles), SILENT, hidden)


def post_as_seen(mesh, color, head=(0.48, 0, 0)):
    """The errors in distance and colour along rays that pass the pillar and meet the post."""
    rays = unit(np.array([[0.05, 2.6, z] for z in np.linspace(-1.2, 0.2, 20)]) - head)
    true_color, true = PLACES["hall"].trace(EYE + head, rays)
    sight = (viewer := Viewer(mesh)).look(head, rays)
    return np.median(abs(sight.distance / true - 1)), np.median(abs(viewer.colors(sight, color) - true_color))


def test_a_post_behind_a_pillar_is_there_in_its_own_colour():
    color, shape, hidden = captured("hall")
    assert post_as_seen(meshed(color, shape, None), color)[0] > 0.1
    distance, tint = post_as_seen(meshed(color, shape, hidden), color)
    assert distance < 0.03 and tint < 4


@pytest.mark.parametrize("name", PLACES)
def test_half_as_much_is_misplaced_and_no_hole_opens(name):
    color, shape, hidden = captured(name)
    guessed, true = (meshed(color, shape, each) for each in (None, hidden))
    assert misplaced(true, PLACES[name]) < misplaced(guessed, PLACES[name]) / 2
    rng, viewer = np.random.default_rng(1), Viewer(true)
    assert all(
        np.isfinite(viewer.look(head, random_rays(rng, 500)).distance).all()
        for head in random_rays(rng, 4) / 2
    )
    assert true.is_fill[viewer.look((0, 0, 0), random_rays(rng, 2000)).face].mean() < 0.005
    assert meshed(color, shape, hidden, 5000).triangle_count <= 5000


def test_where_only_sky_is_hidden_no_patch_is_needed():
    color, shape, hidden = captured("hall")
    mesh = meshed(color, shape, replace(hidden, distance=np.full_like(hidden.distance, SKY_DISTANCE)), 5000)
    assert mesh.true_fill == 0 and np.isfinite(mesh.distances).all()


def test_they_give_way_only_where_the_picture_or_the_shape_has_changed():
    color, shape, hidden = captured("yard")
    ahead = np.s_[:, WIDTH // 4 : -WIDTH // 4]
    repainted, moved = color.copy(), shape.distance.copy()
    repainted[ahead], moved[ahead] = 255 - color[ahead], moved[ahead] / 2
    for left in (
        still_true(hidden, repainted, shape),
        still_true(hidden, color, replace(shape, distance=moved)),
    ):
        assert (left.points()[..., 1] < 0).all() and len(left.tiles) > len(hidden.tiles) / 4
    upscaled = np.asarray(Image.fromarray(color).resize((2 * WIDTH, WIDTH), Image.Resampling.LANCZOS))
    assert len(still_true(hidden, upscaled, shape).tiles) == len(hidden.tiles)
    assert np.array_equal(*(meshed(255 - color, shape, each, 5000).distances for each in (hidden, None)))


def test_a_viewpoint_keeps_what_they_show():
    color, shape, hidden = captured("hall")
    source, move = rooms.metric_rgbd(color, shape.distance), np.array([0.7, 0, 0])
    true = PLACES["hall"].trace(EYE + move, pixel_directions(WIDTH // 2, WIDTH))[1]
    guessed, known = (
        draw(RaycastMesh(meshed(color, shape, each), WIDTH // 2), EYE + move, source)
        for each in (None, hidden)
    )
    assert guessed.inpaint_mask[guessed.is_fill].all() and known.inpaint_mask[known.is_fill].mean() < 0.6
    assert np.mean(abs(known.distance / true - 1)[known.is_fill & ~known.inpaint_mask] < 0.05) > 0.9


def test_they_are_stored_whole_and_damage_is_named(tmp_path):
    color, shape, hidden = captured("hall")
    store.save(replace(rooms.metric_rgbd(color, shape.distance), hidden=hidden), folder := tmp_path / "hall")
    assert all(
        np.array_equal(value, vars(hidden)[name]) for name, value in vars(store.load(folder).hidden).items()
    )
    Image.fromarray(color).save(folder / store.HIDDEN)
    with pytest.raises(UserError, match=r"hidden\.png is missing or damaged"):
        store.load(folder)
