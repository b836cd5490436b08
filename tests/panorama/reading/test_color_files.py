"""Colour as people really save it, and files that cannot be read."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.reading.headers import MAX_HEIGHT, MAX_WIDTH, check_size, needs_blender
from tests.panorama import rooms
from tests.panorama.reading.files import decoded, png, read, write, write_deep_png, write_rgb_tiff

pytestmark = pytest.mark.filterwarnings("error")

COLOR, DISTANCE = rooms.park().render(128)
IMAGE = Image.fromarray(COLOR)


def error(path):
    return abs(read(path).rgbd.color.astype(int) - COLOR).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGBA"),
        ("a.jpg", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
    ],
)
def test_formats_and_modes(name, mode, tmp_path):
    assert error(write(tmp_path / name, IMAGE.convert(mode))) < 4


def test_indexed_sixteen_bit_and_array_colour(tmp_path):
    assert error(write(tmp_path / "a.png", IMAGE.quantize())) < 2
    assert error(write_deep_png(tmp_path / "b.png", COLOR.astype(np.uint16) * 257)) == 0
    assert error(write(tmp_path / "c.npy", np.moveaxis(COLOR, -1, 0) / 255)) == 0


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize(("tag", "turn"), [(3, Image.Transpose.ROTATE_180), (6, Image.Transpose.ROTATE_90)])
def test_exif_orientation(name, tag, turn, tmp_path):
    exif = Image.Exif()
    exif[274] = tag
    assert error(write(tmp_path / name, IMAGE.transpose(turn), exif=exif)) < 4


def test_an_icc_profile_is_applied_to_colour_and_never_to_depth(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    color = write(tmp_path / "a.png", COLOR[..., ::-1].copy(), icc_profile=swapped)
    assert error(color) < 1
    levels = (rooms.disparity(DISTANCE) * 255).astype(np.uint8)
    depth = write(tmp_path / "d.png", np.dstack([levels] * 3), icc_profile=swapped)
    np.testing.assert_allclose(read(color, depth).rgbd.depth * 255, levels, atol=0.001)
    assert error(write(tmp_path / "b.png", COLOR, icc_profile=b"broken")) == 0


def test_linear_light_becomes_srgb(tmp_path):
    light = ((COLOR / 255 + 0.055) / 1.055) ** 2.4
    assert error(decoded(tmp_path / "a.exr", light)) == 0


def test_hdr_highlights_ease_to_white_and_physical_units_are_exposed(tmp_path):
    light = np.full((16, 32, 3), 0.18)
    light[0, :5] = np.array([1, 1.2, 5e4, np.inf, np.nan])[:, None]
    top = read(decoded(tmp_path / "a.hdr", light)).rgbd.color[0, :6, 0]
    assert top[0] < top[1] < top[2] == top[3] == 255
    assert top[5] == 118
    assert 100 < read(decoded(tmp_path / "b.hdr", light * 9000)).rgbd.color[5, 5, 0] < 160


def exr_header(width, height):
    window = b"dataWindow\0box2i\0" + struct.pack("<I4i", 16, 0, 0, width - 1, height - 1)
    return (
        b"\x76\x2f\x31\x01\2\0\0\0"
        + b"owner\0string\0"
        + struct.pack("<I", 900)
        + bytes(900)
        + window
        + b"\0"
    )


HEADERS = {
    "a.png": lambda width, height: png(struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b""),
    "a.exr": exr_header,
    "a.hdr": lambda width, height: f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n".encode(),
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_size_limit_is_read_from_the_header(name, tmp_path):
    path = tmp_path / name
    for size in [(16384, 8192), (MAX_WIDTH, MAX_HEIGHT)]:
        path.write_bytes(HEADERS[name](*size))
        check_size(path)
    for size in [(MAX_WIDTH + 2, MAX_HEIGHT + 1), (60_000, 30_000)]:
        path.write_bytes(HEADERS[name](*size))
        with pytest.raises(UserError, match="the limit is 18000×9000"):
            check_size(path)


def test_pillow_can_reopen_the_largest_picture():
    assert MAX_WIDTH * MAX_HEIGHT < 2 * Image.MAX_IMAGE_PIXELS


def test_blender_is_needed_by_content_not_by_name(tmp_path):
    for name, header in HEADERS.items():
        (tmp_path / "file").write_bytes(header(8, 4))
        assert needs_blender(tmp_path / "file") == (name != "a.png")
    floats = write_rgb_tiff(tmp_path / "a.tif", COLOR.astype(np.float32))
    check_size(floats)
    assert needs_blender(floats)
    assert not needs_blender(write(tmp_path / "b.tif", DISTANCE))
    with pytest.raises(UserError, match="Only Blender"):
        read(floats)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.webp", "a.npy"])
def test_a_file_cut_short_anywhere_is_refused_by_name(name, tmp_path):
    whole = write(tmp_path / name, COLOR).read_bytes()
    for length in [0, 3, 9, 30, 100, len(whole) // 2, len(whole) - 100]:
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(UserError, match=name):
            read(tmp_path / name)


@pytest.mark.parametrize("name", HEADERS)
def test_a_header_cut_short_is_refused(name, tmp_path):
    (tmp_path / name).write_bytes(HEADERS[name](8, 4)[:20])
    with pytest.raises(UserError, match=name):
        check_size(tmp_path / name)


def test_what_is_no_picture_is_refused(tmp_path):
    (tmp_path / "notes.png").write_text("Shopping list")
    write(tmp_path / "objects.npy", np.array([{}, {}]))
    write(tmp_path / "batch.npy", np.zeros((8, 16, 32)))
    for name in ["notes.png", "objects.npy", "batch.npy", "absent.png", ""]:
        with pytest.raises(UserError, match=name or tmp_path.name):
            read(tmp_path / name)
