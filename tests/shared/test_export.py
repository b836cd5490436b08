import bpy
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.panorama.mesh.uv_sphere import uv_sphere
from ldm3d_blender.panorama.reading.readers import read_panorama
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.progress import SILENT
from ldm3d_blender.scene.export.writer import world_triangles
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import ExportSettings, ImportSettings, MeshSettings
from ldm3d_blender.worker.building import for_blender
from tests.gltf import validate
from tests.scene.export.exporting import export


@pytest.fixture(scope="module")
def street(walkthrough, tmp_path_factory):
    """Exports the street for a target, layered or else as the plain sphere; gives the file and its report."""
    folder = tmp_path_factory.mktemp("street")
    walkthrough("make", "street", 1, folder)
    rgbd = read_panorama(folder / "color.png", folder / "depth_mm.png", ImportSettings()).rgbd
    store.save(rgbd, folder / "panorama")
    distances = solve_shape(rgbd)

    def run(target, layered=True):
        bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
        scene, settings, path = bpy.context.scene, ExportSettings(target), folder / f"{target} {layered}.glb"
        world = add_world(
            scene, folder / "panorama", uv_sphere(distances, 262_144), MeshSettings(mesh="sphere")
        )
        wanted = MeshSettings(triangles=world_triangles(settings))
        meshes = {world: for_blender(layered_mesh(rgbd.color, distances, wanted, SILENT))} if layered else {}
        return path, export(scene, path, settings, meshes)

    return run


@pytest.mark.parametrize("target", ["quest3", "desktop"])
def test_each_target_is_valid_and_within_budget(street, target):
    path, report = street(target)
    assert report.within_budget
    assert validate(path)["info"]["totalTriangleCount"] == report.triangles


def test_quest2_is_small_and_misplaces_half_as_much_as_the_sphere(street, walkthrough):
    (path, report), (sphere, _) = street("quest2"), street("desktop", layered=False)
    assert report.within_budget and report.file_bytes <= 10e6
    validate(path)
    ours, plain = (walkthrough("score", "street", 1, each)["moved"]["misplaced"] for each in (path, sphere))
    assert ours <= plain / 2
