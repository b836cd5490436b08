"""The shipped example, held against the scene that it is rendered from."""

from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes
from scripts.example_scene.cameras import place_panorama_camera, render_distance
from scripts.example_scene.terrace import build_scene

EXAMPLE = Path(store.__file__).parents[1] / "example"


@pytest.fixture(scope="module")
def metres():
    example = store.load(EXAMPLE)
    return example.depth * example.meaning.metres


def test_the_floor_is_level_at_true_scale(metres):
    below = latitudes(len(metres)) < np.radians(-40)
    heights = EYE_HEIGHT + metres[below] * np.sin(latitudes(len(metres))[below, None])
    assert np.abs(heights).max() < 0.005


def test_the_depth_is_that_of_the_scene_in_scripts(metres):
    scene = build_scene()
    place_panorama_camera(scene, (0, 0, EYE_HEIGHT), 256)
    rendered, shipped = render_distance(scene), metres[4::8, 4::8]
    agrees = np.where(
        shipped > 0, np.abs(rendered - shipped) < 0.05 * shipped, (rendered == 0) | (rendered > 65)
    )
    assert agrees.mean() > 0.97
