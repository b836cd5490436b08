import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.sphere import uv_direction
from ldm3d_blender.scene import images
from ldm3d_blender.scene.world import is_edited, is_repainted, replace_mesh
from tests.scene import stage

pytestmark = pytest.mark.usefixtures("scene")


def decoded(path):
    before = stage.inventory()
    images.decode(path, path.parent / "values.npy")
    assert stage.inventory() == before
    return np.load(path.parent / "values.npy")


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_levels_are_exact(tmp_path, suffix):
    levels = np.random.default_rng(0).integers(0, 65536, (4, 8), np.uint16)
    Image.fromarray(levels).save(tmp_path / f"dépth map{suffix}")
    assert (np.rint(decoded(tmp_path / f"dépth map{suffix}") * 65535) == levels[..., None]).all()


def test_exr_values_are_exact(tmp_path):
    values = np.random.default_rng(0).uniform(0, 1e5, (4, 8, 3)).astype(np.float32)
    images.write_exr(values, tmp_path / "light.exr")
    assert (decoded(tmp_path / "light.exr") == values).all()


def test_radiance_becomes_exr_with_its_range(tmp_path):
    rows = bytes([128, 64, 32, 137] * 2 + [128, 128, 128, 127] * 2)
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 2\n" + rows)
    images.save_exr(tmp_path / "sky.hdr", tmp_path / "sky.exr")
    assert decoded(tmp_path / "sky.exr")[:, 0] == pytest.approx(
        np.array([[256, 128, 64], [0.25] * 3]), rel=0.02
    )


@pytest.mark.parametrize("content", [None, b"", b"v/1\x01 not a picture"])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.exr").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.exr"):
        images.decode(tmp_path / "bad.exr", tmp_path / "values.npy")
    assert not bpy.data.images and not (tmp_path / "values.npy").exists()


@pytest.mark.parametrize("color", [(1, 1, 1), (1, 0, 0), (0, 0.5, 0)])
def test_a_mask_shows_the_panorama_and_reads_as_its_paint(world, color):
    mask = images.new_mask_image(world)
    assert np.std(mask.pixels[:][::4]) > 0.01
    assert not images.read_mask(mask).any()
    stage.paint(mask, color)
    assert images.read_mask(images.mask_image(world)).mean(axis=1) == pytest.approx([1] * 64 + [0] * 64)
    assert not is_repainted(world)


def test_any_other_image_is_a_mask_by_its_brightness():
    image = bpy.data.images.new("Mine", 4, 2)
    stage.paint(image, (0.4, 0.4, 0.4))
    assert images.read_mask(image)[:, 0] == pytest.approx([0.4, 0])


def test_strokes_go_to_the_mask_until_painting_stops(scene, world):
    paint = scene.tool_settings.image_paint
    for _ in range(2):
        images.paint_on(scene, mask := images.new_mask_image(world))
    assert (paint.mode, paint.canvas) == ("IMAGE", mask)
    images.stop_painting(scene)
    assert (paint.mode, paint.canvas) == ("MATERIAL", None)


def test_strokes_on_the_fill_land_where_they_are_seen(scene, world):
    mesh = stage.layered()
    replace_mesh(world, mesh, stage.LAYERED)
    images.paint_on(scene, images.new_mask_image(world))
    uv = np.array([corner.vector[:] for corner in world.data.uv_layers.active.uv])
    assert uv_direction(uv) == pytest.approx(mesh.directions[mesh.corners], abs=1e-3)
    away_from_poles = (np.abs(uv[:, 1] - 0.5) < 0.45).reshape(-1, 3).all(axis=1)
    assert np.ptp(uv[:, 0].reshape(-1, 3), axis=1)[away_from_poles].max() < 0.3
    assert not is_edited(world)
    images.stop_painting(scene)
    assert [each.name for each in world.data.uv_layers if each.active and each.active_render] == ["UVMap"]
    assert not is_edited(world)
