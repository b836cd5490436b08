import bpy
import pytest

from tests.scene.stage import add_place


@pytest.fixture
def startup():
    """Blender's own first scene, with its cube, light and camera."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    return bpy.context.scene


@pytest.fixture
def scene():
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    return bpy.context.scene


@pytest.fixture
def world(scene, tmp_path):
    """A room as a sphere, from the folder tmp_path / "room"."""
    return add_place(scene, tmp_path / "room")
