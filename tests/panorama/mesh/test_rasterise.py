import numpy as np
import pytest

from ldm3d_blender.panorama.mesh.rasterise import rasterise
from ldm3d_blender.panorama.sphere import pixel_directions


@pytest.mark.parametrize("seed", range(6))
def test_random_triangles_are_seen_as_a_ray_caster_sees_them(seed):
    rng = np.random.default_rng(seed)
    triangles = rng.normal(0, 2, (12, 1, 3)) + rng.normal(0, rng.uniform(0.5, 4), (12, 3, 3))
    rays = pixel_directions(48, 96).astype(float)
    weights = np.einsum("tij,hwj->thwi", np.linalg.inv(triangles.transpose(0, 2, 1)), rays)
    hits = np.where((weights > 0).all(axis=-1), weights.sum(axis=-1), 0)
    disparity, seen = rasterise(triangles, 48)
    assert np.isclose(disparity, hits.max(axis=0), rtol=1e-4, atol=1e-6).mean() > 0.999
    assert (seen == np.where(hits.any(axis=0), hits.argmax(axis=0), -1)).mean() > 0.999


def test_nothing_is_seen_of_no_triangles_or_of_one_seen_edge_on():
    for triangles in (np.empty((0, 3, 3)), np.array([[(1.0, 0, 0), (0, 1, 0), (1, 1, 0)]])):
        disparity, seen = rasterise(triangles, 8)
        assert not disparity.any()
        assert (seen == -1).all()
