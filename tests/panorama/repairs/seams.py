"""Measuring the step at a panorama's seam."""

import numpy as np


def steps(color, reach=30):
    """Mean levels between neighbouring columns about the seam, which is the middle entry."""
    return abs(np.diff(np.hstack([color[:, -reach:], color[:, :reach]]).astype(float), axis=1)).mean(
        axis=(0, 2)
    )


def assert_no_seam(color):
    around = steps(color)
    usual = np.median(around)
    assert 0.3 * usual < around[len(around) // 2] < 1.2 * usual
    assert around[25:-25].max() < 2 * usual
