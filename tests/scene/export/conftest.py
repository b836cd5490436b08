import bpy
import pytest

from ldm3d_blender.settings import ExportSettings
from tests.gltf import read_gltf, validate
from tests.scene.export.exporting import export, snapshot


@pytest.fixture
def exported(scene, tmp_path):
    """Exports the scene, checks that it is as it was, and gives the valid GLB and the report."""

    def run(meshes=None, check=False, **settings):
        scene = bpy.context.scene
        path, before = tmp_path / "my wörld.glb", snapshot(scene)
        report = export(scene, path, ExportSettings(**settings), meshes or {}, check)
        assert snapshot(scene) == before
        validate(path)
        return read_gltf(path), report

    return run
