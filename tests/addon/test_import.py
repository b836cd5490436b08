import bpy
import pytest

from tests.panorama.reading.files import write
from tests.panorama.reading.forms import VIEWS


def test_six_selected_faces_become_one_world(tmp_path):
    files = [{"name": write(tmp_path / f"hall_{name}.png", view[0]).name} for name, view in VIEWS.items()]
    with pytest.raises(RuntimeError, match="six cube faces"):
        bpy.ops.ldm3d.import_panorama(directory=str(tmp_path), files=files[:4])
    bpy.ops.ldm3d.import_panorama(directory=str(tmp_path), files=files)
    assert "hall" in bpy.context.scene.objects
