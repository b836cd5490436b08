import bpy
import numpy as np
import pytest

from ldm3d_blender.scene.blender import image_files, pixels
from tests.scene import stage

pytestmark = pytest.mark.usefixtures("scene")


def test_exr_values_are_exact_and_nothing_stays_in_the_file(tmp_path):
    values = np.random.default_rng(0).uniform(0, 1e5, (4, 8, 3)).astype(np.float32)
    before = stage.inventory()
    image_files.write_exr(values, tmp_path / "light.exr")
    assert stage.inventory() == before
    assert (pixels.raw(bpy.data.images.load(str(tmp_path / "light.exr")))[..., :3] == values).all()
