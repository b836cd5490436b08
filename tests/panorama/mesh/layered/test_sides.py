"""A labelled box, from heads that see round it."""

from functools import cache

import numpy as np
import pytest

from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MeshSettings
from tests.panorama import interiors, rooms
from tests.panorama.mesh.layered.looking import Viewer, unit

ROOM = rooms.room(1, furniture=0)
EYE = np.array([0, 0, 1.6])


@cache
def built(thing, has_objects=True):
    place = interiors.Interior((*ROOM.shapes, *thing))
    color, distance = place.render(512)
    objects = place.labels([thing]) if has_objects else None
    mesh = layered_mesh(
        color, rooms.distance_map(distance), MeshSettings(triangles=30_000), SILENT, None, objects
    )
    assert mesh.triangle_count <= 30_000
    return Viewer(mesh)


def misplaced(thing, head, has_objects=True):
    rays = unit(
        np.random.default_rng(0).uniform(thing[0].low, thing[0].high, (1500, 3)) * (1.5, 1, 1) - EYE - head
    )
    rays[::2, 2] -= 0.2
    true = rooms.Place((*ROOM.shapes, *thing)).trace(EYE + head, unit(rays))[1]
    return (abs(built(thing, has_objects).look(head, unit(rays)).distance / true - 1) > 0.1).mean()


@pytest.mark.parametrize("ahead", [1, -1], ids=["ahead", "on the seam"])
@pytest.mark.parametrize("side", [-1.2, 1.2])
def test_a_box_has_sides_and_the_floor_goes_on_behind_it(ahead, side):
    box = (rooms.Block((-0.4, 1.9 * ahead - 0.5, 0), (0.4, 1.9 * ahead + 0.5, 0.7)),)
    assert misplaced(box, (side, 0, 0)) < min(0.06, misplaced(box, (side, 0, 0), False) / 2)


@pytest.mark.parametrize("head", [(0, 0, 0), (0.8, 0, -0.4)])
def test_a_table_stays_open_beneath(head):
    table = interiors.on_legs((-0.5, 1.4, 0.68), (0.5, 2.2, 0.76))
    assert misplaced(table, head) <= misplaced(table, head, False) + 0.02
