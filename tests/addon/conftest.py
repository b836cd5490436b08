import sys

import bpy
import pytest

from ldm3d_blender.addon import session
from tests.scene.stage import activate, add_place


@pytest.fixture(scope="module")
def enabled():
    """For a whole file of tests, so that they share a warm engine."""
    assert bpy.ops.preferences.addon_enable(module="ldm3d_blender") == {"FINISHED"}
    yield bpy.context.preferences.addons["ldm3d_blender"].preferences
    bpy.ops.preferences.addon_disable(module="ldm3d_blender")


@pytest.fixture(autouse=True)
def scene(enabled):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.context.scene.ldm3d.mesh.triangles = 5000
    yield bpy.context.scene
    for task in list(session.runner.tasks):
        session.runner.remove(task)
    session.messages.clear()


@pytest.fixture
def models(enabled, tiny_models, scene):
    enabled.python, enabled.device = sys.executable, "cpu"
    enabled.pano_folder, enabled.sr_folder = tiny_models.pano, tiny_models.sr
    scene.ldm3d.generate.steps = scene.ldm3d.upscale.steps = 1
    yield
    enabled.python = enabled.pano_folder = enabled.sr_folder = ""


@pytest.fixture
def room(scene, tmp_path):
    activate(made := add_place(scene, tmp_path / "room"))
    return made
