import numpy as np
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.shape.dome import DOME_RADIUS, dome
from ldm3d_blender.panorama.shape.solve import solve_shape
from tests.panorama import rooms


def test_a_stored_dome_is_a_level_floor_that_rises_smoothly_into_a_shell(tmp_path):
    store.save(dome(rooms.park().render(64)[0], "park"), tmp_path / "dome")
    distances = solve_shape(store.load(tmp_path / "dome"))
    distance, height = distances.distance, rooms.heights(distances)
    assert distances.eye_height == pytest.approx(1.6, abs=0.002)
    assert abs(height[distance < 7]).max() < 0.01
    np.testing.assert_allclose(distance[: len(distance) // 2], DOME_RADIUS, rtol=0.001)
    assert abs(np.diff(np.log(distance), axis=0)).max() < 0.04
