"""The repairs, from the command line."""

from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.reading import openimageio
from tests.panorama.repairs.seams import steps


def test_with_no_model_the_seam_is_blended_in_both_colours_and_the_shape_stays(cli):
    light = np.random.default_rng(0).uniform(0.97, 1.03, (128, 256, 3)) * np.linspace(0.2, 0.4, 256)[:, None]
    light[30:33, 100:103] = 900
    cli("build", openimageio.write_exr(light, Path("sky.exr")), "-o", "before")
    said = cli("fix-seam", "before", "-o", "after")
    assert "no model" in said.out + said.err
    before, after = store.load(Path("before")), store.load(Path("after"))
    assert steps(after.color)[29] < 2 < 30 < steps(before.color)[29]
    assert Path("after", store.SHAPE).read_bytes() == Path("before", store.SHAPE).read_bytes()
    assert np.array_equal(after.depth, before.depth) and not after.facts.has_depth
    old, new = (openimageio.read(each.exr).channels for each in (before, after))
    assert np.array_equal(new[:, 40:-40], old[:, 40:-40])
    assert new[:, 0].mean() == pytest.approx(new[:, -1].mean(), rel=0.02)


def test_a_disc_too_wide_for_the_view_is_refused(cli):
    assert "5 to 70" in cli("fix-sky", "any.png", "--across", 90, "-o", "out", code=1).err
