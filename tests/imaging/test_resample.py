import numpy as np
import pytest

from ldm3d_blender.imaging.filters import blur, dilate, erode
from ldm3d_blender.imaging.resample import bilinear, resize_keeping_steps


@pytest.mark.parametrize("seed", range(8))
def test_no_value_floats_between_two_surfaces_or_beside_a_hole(seed):
    rng = np.random.default_rng(seed)
    levels = np.float32([0, 0.2, 0.9])
    plane = rng.choice(levels, (6, 12)).repeat(5, 0).repeat(5, 1)
    size = tuple(rng.integers(10, 200, 2))
    assert np.isin(resize_keeping_steps(plane, size, "x", 0.1).round(5), levels).all()


def test_a_steep_slope_stays_a_slope():
    plane = np.linspace(0.01, 1, 16, dtype=np.float32)[:, None].repeat(32, 1)
    rises = np.diff(resize_keeping_steps(plane, (64, 128), "x", 0.05)[8:-8, 0])
    assert rises == pytest.approx(0.99 / 15 / 4, rel=0.01)


@pytest.mark.parametrize("operation", [blur, dilate, erode])
@pytest.mark.parametrize("radius", [0, 1, 5])
def test_the_seam_is_no_special_place_for_a_filter(operation, radius):
    plane = np.random.default_rng(radius).random((16, 32), np.float32)
    assert np.allclose(operation(np.roll(plane, 7, 1), radius), np.roll(operation(plane, radius), 7, 1))


def test_sampling_at_the_seam_blends_both_edges():
    plane = np.float32([[1, 5, 5, 3]])
    x, y = np.float32([0, 4, 0.5]), np.full(3, 0.5, np.float32)
    assert bilinear(plane, x, y, "x").tolist() == [2, 2, 1]
