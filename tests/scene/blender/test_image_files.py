import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.scene.blender import image_files
from tests.scene import stage

pytestmark = pytest.mark.usefixtures("scene")


def decoded(path):
    before = stage.inventory()
    image_files.decode(path, path.parent / "values.npy")
    assert stage.inventory() == before
    return np.load(path.parent / "values.npy")


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_levels_are_exact(tmp_path, suffix):
    levels = np.random.default_rng(0).integers(0, 65536, (4, 8), np.uint16)
    Image.fromarray(levels).save(tmp_path / f"dépth map{suffix}")
    assert (np.rint(decoded(tmp_path / f"dépth map{suffix}") * 65535) == levels[..., None]).all()


def test_exr_values_are_exact(tmp_path):
    values = np.random.default_rng(0).uniform(0, 1e5, (4, 8, 3)).astype(np.float32)
    image_files.write_exr(values, tmp_path / "light.exr")
    assert (decoded(tmp_path / "light.exr") == values).all()


def test_radiance_becomes_exr_with_its_range(tmp_path):
    rows = bytes([128, 64, 32, 137] * 2 + [128, 128, 128, 127] * 2)
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 2\n" + rows)
    image_files.decode(tmp_path / "sky.hdr", tmp_path / "radiance.npy")
    image_files.save_exr(tmp_path / "radiance.npy", tmp_path / "sky.exr")
    assert decoded(tmp_path / "sky.exr")[:, 0] == pytest.approx(
        np.array([[256, 128, 64], [0.25] * 3]), rel=0.02
    )


@pytest.mark.parametrize("content", [None, b"", b"v/1\x01 not a picture"])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.exr").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.exr"):
        image_files.decode(tmp_path / "bad.exr", tmp_path / "values.npy")
    assert not bpy.data.images and not (tmp_path / "values.npy").exists()
