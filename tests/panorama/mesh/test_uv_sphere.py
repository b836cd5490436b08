from collections import Counter

import numpy as np
import pytest

from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.shape.distances import Shape
from ldm3d_blender.panorama.sphere import uv_direction
from tests.panorama import rooms

BALL = Shape(np.full((32, 64), 3, np.float32))


def faces(mesh):
    return np.split(mesh.corners, np.cumsum(mesh.face_sizes)[:-1])


@pytest.mark.parametrize("budget", [8, 100, 5_000, 200_000, 262_144])
def test_uses_most_of_the_budget_and_no_more(budget):
    assert 0.75 * budget <= uv_sphere(BALL, budget).triangle_count <= budget


def test_is_closed_and_consistently_wound():
    mesh = uv_sphere(BALL, 500)
    edges = Counter(edge for face in faces(mesh) for edge in zip(face, np.roll(face, -1), strict=True))
    assert set(edges.values()) == {1}
    assert all((end, start) in edges for start, end in edges)
    assert len(mesh.directions) - len(edges) // 2 + len(mesh.face_sizes) == 2


def test_faces_look_inward():
    mesh = uv_sphere(BALL, 500)
    a, b, c = np.moveaxis(mesh.directions[[face[:3] for face in faces(mesh)]], 1, 0)
    assert ((np.cross(b - a, c - a) * a).sum(axis=1) < 0).all()


def test_each_corner_shows_its_own_direction_and_no_face_spans_the_seam():
    tilt = rooms.tilted(5)
    mesh = uv_sphere(Shape(BALL.distance, tilt=tilt), 500)
    np.testing.assert_allclose(uv_direction(mesh.uv) @ tilt.T, mesh.directions[mesh.corners], atol=1e-5)
    assert max(np.ptp(u) for u in np.split(mesh.uv[:, 0], np.cumsum(mesh.face_sizes)[:-1])) < 0.1


def test_vertices_lie_on_surfaces_and_never_between_them():
    distance = np.full((32, 64), 8, np.float32)
    distance[10:20, 20:30] = 2
    assert set(uv_sphere(Shape(distance), 50_000).distances.round(3)) == {2, 8}


def test_the_floor_is_flat_on_a_mesh_finer_than_the_map():
    mesh = uv_sphere(rooms.distance_map(rooms.room().render(128)[1]), 50_000)
    height = mesh.eye_height + mesh.directions[:, 2] * mesh.distances
    assert abs(height[mesh.directions[:, 2] < -0.85]).max() < 0.003
