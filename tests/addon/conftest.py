import importlib.util
import subprocess
import sys
from pathlib import Path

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


@pytest.fixture(scope="module")
def fast_file(tmp_path_factory):
    """Made in another process, so that this one need not load torch."""
    if not importlib.util.find_spec("torch"):
        pytest.skip("this Python has no torch")
    file = tmp_path_factory.mktemp("fast") / "tiny.pth"
    code = "import sys; from scripts.random_upscaler import write_upscaler; write_upscaler(sys.argv[1], 1, 8)"
    subprocess.run([sys.executable, "-c", code, file], check=True, cwd=Path(__file__).parents[2])
    return str(file)


@pytest.fixture
def fast(enabled, fast_file, scene):
    enabled.python, enabled.device, enabled.fast_file = sys.executable, "cpu", fast_file
    scene.ldm3d.upscale.upscaler = "fast"
    yield
    enabled.python = enabled.fast_file = ""
