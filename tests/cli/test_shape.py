"""The stored shape, from the command line."""

from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from tests.engine.depth_anything import tiny_depth_anything
from tests.panorama import rooms


@pytest.fixture
def generated(tmp_path):
    color, distance = rooms.room().render(256)
    store.save(Rgbd(color, rooms.estimated(distance), origin=Origin("generate")), tmp_path / "generated")
    return tmp_path / "generated"


def test_place_is_stored_with_the_shape_that_it_gives(cli, generated):
    overhead = {}
    for place in ("indoor", "outdoor"):
        cli("build", generated, "-o", place, "--place", place)
        stored = store.load_shape(Path(place))
        assert stored.place == place
        overhead[place] = np.median(stored.shape.distance[:10])
    assert overhead["indoor"] < 3 < 30 < overhead["outdoor"]


def test_an_estimate_joins_a_generated_depth_and_does_not_replace_it(cli, generated, tmp_path):
    tiny_depth_anything(tmp_path / "depth model")
    cli("build", generated, "-o", "both", "--model", tmp_path / "depth model")
    before, after = store.load(generated), store.load(Path("both"))
    assert np.array_equal(after.depth, before.depth)
    assert after.meaning == before.meaning
    assert after.second_depth.any()
    assert store.load_shape(Path("both"))
    assert after.origin.settings == {"model": "depth model"}
