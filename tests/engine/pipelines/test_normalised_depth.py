import numpy as np
import pytest

from ldm3d_blender.engine.pipelines.normalised_depth import Depth
from ldm3d_blender.imaging.arrays import PANORAMA
from ldm3d_blender.panorama.rgbd import DepthMeaning
from tests.panorama import rooms

DISTANCE = rooms.room().render(128)[1]
FORMS = {
    "metres": (DISTANCE / 20, DepthMeaning("linear", "dark", 20)),
    "linear": (rooms.stretched(DISTANCE), DepthMeaning("linear", "dark")),
    "inverted linear": (1 - rooms.stretched(DISTANCE), DepthMeaning("linear", "bright")),
    "disparity": (1 / DISTANCE, DepthMeaning("disparity", "bright")),
    "inverted estimate": (1 - rooms.estimated(DISTANCE), DepthMeaning("estimated", "dark")),
}


@pytest.mark.parametrize("like_pano", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_any_depth_becomes_near_bright_with_full_contrast_and_comes_back(form, like_pano):
    values, meaning = FORMS[form]
    depth = Depth.read(values, meaning, PANORAMA, like_pano)
    normalised = depth.normalised()
    assert normalised.dtype == np.float32
    assert np.percentile(normalised, [0.1, 99.9]) == pytest.approx([0, 1], abs=1e-3)
    assert np.corrcoef(normalised[32], 1 / DISTANCE[32])[0, 1] > 0.9
    assert np.abs(depth.scale.depth(normalised) - values).max() < 1e-4


def test_measured_depth_is_laid_out_as_the_panorama_model_draws_it():
    normalised = Depth.read(*FORMS["metres"], PANORAMA, like_pano=True).normalised()
    rows = slice(6, -6)
    assert np.corrcoef(normalised[rows].flat, rooms.estimated(DISTANCE, seam=0)[rows].flat)[0, 1] > 0.999


def test_sky_is_far_and_missing_data_is_like_its_surroundings():
    values = DISTANCE / 20
    values[-8:-5, 10:13] = 0
    sky, missing = (
        Depth.read(values, DepthMeaning("linear", "dark", 20, zero), PANORAMA).normalised()
        for zero in ("sky", "missing")
    )
    assert sky[-7, 11] == 0
    assert missing[-7, 11] == pytest.approx(missing[-7, 15], abs=0.03)
