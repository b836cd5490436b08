import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.cli.main import main
from ldm3d_blender.imaging.color import quantise, to_linear, to_srgb
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.export import writer
from ldm3d_blender.scene.tour import stops
from ldm3d_blender.settings import ExportSettings, MachineSettings
from tests.scene import stage
from tests.scene.export.exporting import add_cube, export, material_of


@pytest.fixture
def tour(scene, world, tmp_path):
    """The second stop, turned and moved, is coloured by direction, and has a red block 0.6 m ahead."""
    color = quantise(to_srgb(0.3 + 0.25 * pixel_directions(128, 256)))
    compass = stage.add_place(scene, tmp_path / "compass", color=color)
    compass.name, compass.location, compass.rotation_euler.z = "Compass", (5, 0, 0), np.pi / 2
    block = add_cube(size=0.1, location=(4.35, 0, 1.6))
    red = {"Base Color": (1, 0, 0, 1), "Specular IOR Level": 0}
    block.data.materials.append(material_of(lambda graph: graph.add("ShaderNodeBsdfPrincipled", red)))
    stops.make_stop(scene, world)
    stops.make_stop(scene, compass, [block])
    return scene


def render(*words):
    return main(["render", *map(str, words)], MachineSettings())


def test_a_stereo_picture_is_tagged_and_has_the_left_eye_on_top(tour, tmp_path):
    export(tour, tmp_path / "tour.glb", ExportSettings(collision=True), {})
    assert render(tmp_path / "tour.glb", "-o", tmp_path / "a.jpg", "--width", 512, "--stop", "Compass") == 0
    with Image.open(tmp_path / "a.jpg") as picture:
        assert picture.size == (512, 512) and b'StereoMode="top-bottom"' in picture.info["xmp"]
        assert b'FullPanoHeightPixels="256"' in picture.info["xmp"], "each eye is a 2:1 sphere"
        eyes = to_linear(np.asarray(picture, np.float32).reshape(2, 256, 512, 3) / 255)
    assert np.median(np.abs(eyes - 0.3 - 0.25 * pixel_directions(256, 512))) < 0.01
    left, right = (np.flatnonzero(eye[128, :, 1] < 0.03).mean() - 255.5 for eye in eyes)
    shift = np.arcsin(0.032 / 0.6) / (2 * np.pi) * 512
    assert (left, right) == pytest.approx((shift, -shift), abs=1)
    assert eyes[0, 128, 260, 0] == pytest.approx(0.3, abs=0.06), "the block is lit by the world"


def test_a_cube_map_of_a_blend_has_its_faces_in_the_usual_order(tour, tmp_path):
    # An edited mesh is not rebuilt, which is quicker.
    bpy.data.objects["Compass"].data.vertices[0].co.z += 0.01
    writer.save_blend(tmp_path / "tour.blend")
    words = (tmp_path / "tour.blend", "-o", tmp_path / "a.jpg", "--layout", "cube", "--width", 128)
    assert render(*words, "--stop", "Cellar") == 1
    assert render(*words, "--stop", "Compass") == 0
    assert render(*words) == 1, "it is not replaced unasked"
    faces = to_linear(np.asarray(Image.open(tmp_path / "a.jpg"), np.float32) / 255).reshape(32, 6, 32, 3)
    # OpenGL's table, at s = t = 0.53, with its x, y and z as our right, up and ahead.
    s = 0.53
    table = np.array([(1, -s, -s), (-1, -s, s), (s, 1, s), (s, -1, -s), (s, -s, 1), (-s, -s, -1)])[
        :, [0, 2, 1]
    ]
    assert faces[24, :, 24] == pytest.approx(0.3 + 0.25 * table / np.linalg.norm(table[0]), abs=0.02)
    assert faces[16, 4, 16, 1] < 0.05
