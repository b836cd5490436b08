import numpy as np
import pytest

from ldm3d_blender.panorama.mesh.resection import applied_transform
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from tests.panorama import rooms

EYE = (0, 0, 1.6)


def built(kind, seed):
    mesh = uv_sphere(rooms.distance_map(getattr(rooms, kind)(seed).render(128)[1]), 4000)
    return mesh.directions, np.minimum(mesh.distances, 90)


def any_transform(random):
    matrix = np.eye(4)
    scales = random.uniform(0.5, 2, 3) * 10 ** random.uniform(-1.5, 1.5)
    matrix[:3, :3] = np.linalg.qr(random.normal(size=(3, 3)))[0] * scales * random.choice([-1, 1])
    matrix[:3, 3] = random.normal(size=3) * 10
    return matrix


def found(matrix, offsets, directions, distances):
    points = (offsets + EYE) @ matrix[:3, :3].T + matrix[:3, 3]
    return applied_transform(points.astype(np.float32), directions, distances, EYE[2])


@pytest.mark.parametrize("kind", ["room", "park"])
@pytest.mark.parametrize("seed", range(8))
def test_any_transform_is_found_through_new_depth_and_local_edits(kind, seed):
    random, (directions, distances) = np.random.default_rng(seed), built(kind, seed)
    slid = distances * np.where(directions[:, 2] > -0.3, random.uniform(0.5, 2, len(distances)), 1)
    offsets = directions * slid[:, None]
    offsets[directions[:, 0] > 0.4] += random.normal(size=3)
    matrix = any_transform(random)
    assert np.linalg.inv(matrix) @ found(matrix, offsets, directions, distances) == pytest.approx(
        np.eye(4), abs=2e-3
    )


def test_a_stretch_that_leaves_open_ground_where_it_was_is_found():
    directions, _ = built("park", 0)
    distances = np.minimum(1.6 / np.maximum(-directions[:, 2], 1e-6), 90)
    kept = (directions[:, 2] < 0) | (np.arange(len(distances)) % 8 > 0)
    taller = np.diag([1, 1, 2.0, 1])
    offsets = directions * distances[:, None]
    assert found(taller, offsets, directions, distances * kept) == pytest.approx(taller, abs=1e-3)


def test_local_edits_alone_are_no_transform():
    directions, distances = built("room", 0)
    offsets = directions * distances[:, None]
    offsets[directions[:, 0] > 0.3] += (1, 0, 0)
    assert (found(np.eye(4), offsets, directions, distances) == np.eye(4)).all()


@pytest.mark.parametrize("left", ["nothing", "floor", "noise", "a point"])
def test_too_little_to_tell_is_no_transform(left):
    random, (directions, distances) = np.random.default_rng(0), built("room", 0)
    offsets = directions * distances[:, None]
    if left == "nothing":
        distances = distances * 0
    elif left == "floor":
        distances = distances * (np.abs(offsets[:, 2] + 1.6) < 1e-3)
    else:
        offsets = random.normal(size=offsets.shape) * (left == "noise")
    assert (found(any_transform(random), offsets, directions, distances) == np.eye(4)).all()
