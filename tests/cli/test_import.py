"""Importing through a real worker."""

from pathlib import Path

import numpy as np
import pytest

from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.masks import read_mask
from ldm3d_blender.panorama.reading.decoding import decode
from tests.panorama.reading.files import write, write_light
from tests.panorama.reading.forms import COLOR, DISTANCE, LIGHT, VIEWS, gpano


def test_a_renders_range_is_kept_and_its_header_reaches_no_output(cli, tmp_path):
    names = ["Layer.Combined.R", "Layer.Combined.G", "Layer.Combined.B", "Layer.Depth.Z"]
    planes = np.dstack([9 * LIGHT, DISTANCE])
    render = write_light(tmp_path / "a.exr", planes, names, File="D:/private client/room.blend")
    assert b"private client" in render.read_bytes()
    assert "in metres" in cli("build", render, "-o", "folder").err
    assert decode(store.load(Path("folder")).exr).values == pytest.approx(9 * LIGHT, rel=0.001)
    assert not any(b"private client" in each.read_bytes() for each in Path("folder").iterdir())


def test_an_exr_that_is_the_depth_is_not_kept_for_lighting(cli, room, tmp_path):
    cli("build", write_light(tmp_path / "z.exr", DISTANCE[..., None]), room[0], "-o", "folder")
    assert store.load(Path("folder")).exr is None


def test_six_faces_make_a_panorama_and_three_files_do_not(cli, tmp_path):
    paths = [write(tmp_path / f"{name}.png", view[0]) for name, view in VIEWS.items()]
    assert "six cube faces" in cli("build", *paths[:3], "-o", "folder", code=1).err
    assert "A cube map" in cli("build", *paths, "-o", "folder").err
    rgbd = store.load(Path("folder"))
    assert abs(rgbd.color.astype(int) - COLOR).mean() < 1.5
    assert rgbd.origin.title == tmp_path.name


def test_a_partial_panorama_comes_with_a_mask_to_repaint(cli, tmp_path):
    part = write(tmp_path / "a.jpg", COLOR[32:96, 64:192].copy(), xmp=gpano(64, 32, 128, 64))
    assert "180°×90°" in cli("build", part, "-o", "folder").err
    assert read_mask(Path("folder/mask.png")).mean() == 0.75
