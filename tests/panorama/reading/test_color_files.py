"""Colour as people really save it, and files that cannot be read."""

import struct
from zipfile import ZipFile

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.reading.decoding import decode
from ldm3d_blender.panorama.reading.headers import MAX_HEIGHT, MAX_WIDTH, check_size
from ldm3d_blender.panorama.reading.openimageio import write_exr
from tests.panorama import rooms
from tests.panorama.reading.files import byte, png, read, write, write_deep_png, write_light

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
    assert error(write(tmp_path / "same.png", COLOR, icc_profile=srgb)) == 0
    color = write(tmp_path / "a.png", COLOR[..., ::-1].copy(), icc_profile=swapped)
    assert error(color) < 1
    levels = (rooms.disparity(DISTANCE) * 255).astype(np.uint8)
    depth = write(tmp_path / "d.png", np.dstack([levels] * 3), icc_profile=swapped)
    np.testing.assert_allclose(read(color, depth).rgbd.depth * 255, levels, atol=0.001)
    assert error(write(tmp_path / "b.png", COLOR, icc_profile=b"broken")) == 0


def test_linear_light_becomes_srgb(tmp_path):
    light = ((COLOR / 255 + 0.055) / 1.055) ** 2.4
    assert error(write_light(tmp_path / "a.exr", light)) == 0


def test_hdr_highlights_ease_to_white_and_physical_units_are_exposed(tmp_path):
    light = np.full((16, 32, 3), 0.18)
    light[0, :5] = np.array([1, 1.2, 5e4, np.inf, np.nan])[:, None]
    top = read(write_light(tmp_path / "a.exr", light)).rgbd.color[0, :6, 0]
    assert top[0] < top[1] < top[2] == top[3] == 255
    assert top[5] == 118
    assert 100 < read(write_light(tmp_path / "b.exr", light * 9000)).rgbd.color[5, 5, 0] < 160


def exr_header(path, width, height):
    spec = oiio.ImageSpec(width, height, 3, oiio.HALF)
    file = oiio.ImageOutput.create("openexr")
    file.open(str(path), spec)
    file.close()


def npy_header(file, width, height):
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": (height, width)}
    )


def npz_header(path, width, height):
    with ZipFile(path, "w") as archive, archive.open("depth.npy", "w") as file:
        npy_header(file, width, height)


HEADERS = {
    "a.png": lambda path, *size: path.write_bytes(png(struct.pack(">IIBBBBB", *size, 8, 2, 0, 0, 0), b"")),
    "a.exr": exr_header,
    "a.hdr": lambda path, width, height: path.write_bytes(
        f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n".encode()
    ),
    "a.npz": npz_header,
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_size_limit_is_read_from_the_header(name, tmp_path):
    path = tmp_path / name
    for size in [(MAX_WIDTH + 2, MAX_HEIGHT + 1), (60_000, 30_000)]:
        HEADERS[name](path, *size)
        with pytest.raises(UserError, match="the limit is 18000×9000"):
            read(path)


def test_blenders_own_process_checks_what_pillow_can_open(tmp_path):
    HEADERS["a.png"](tmp_path / "a.png", MAX_WIDTH, MAX_HEIGHT)
    assert check_size(tmp_path / "a.png") == (MAX_WIDTH, MAX_HEIGHT)
    assert check_size(write_light(tmp_path / "a.exr", COLOR)) is None


def test_pillow_can_reopen_the_largest_picture():
    assert MAX_WIDTH * MAX_HEIGHT < 2 * Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("name", ["a.exr", "a.hdr", "a.tif"])
def test_light_keeps_its_range_whatever_the_file_is_called(name, tmp_path):
    light = np.repeat(np.geomspace(0.01, 2e5, 32 * 64).reshape(32, 64, 1), 3, axis=2)
    reading = read(write_light(tmp_path / name, light).rename(tmp_path / "skÿ.png"))
    np.testing.assert_allclose(reading.light, light, rtol=0.01)
    np.testing.assert_allclose(read(write_exr(reading.light, tmp_path / "b.exr")).light, light, rtol=0.01)


@pytest.mark.parametrize("gamma", [1, 1 / 1.8])
def test_a_pngs_gamma_is_applied_to_colour_and_never_to_depth(gamma, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100_000)))
    light = ((COLOR / 255 + 0.055) / 1.055) ** 2.4
    color = write(tmp_path / "a.png", byte(light**gamma), pnginfo=chunks)
    assert error(color) < 0.5
    levels = byte(rooms.disparity(DISTANCE))
    depth = write(tmp_path / "d.png", levels, pnginfo=chunks)
    np.testing.assert_array_equal(byte(read(color, depth).rgbd.depth), levels)


@pytest.mark.parametrize("tag", range(1, 9))
def test_sixteen_bit_colour_is_turned_upright_as_eight_bits_are(tag, tmp_path):
    deep = write_light(tmp_path / "a.tif", COLOR / 255, kind=oiio.UINT16, Orientation=tag)
    exif = Image.Exif()
    exif[274] = tag
    np.testing.assert_array_equal(
        decode(deep).values // 257, decode(write(tmp_path / "a.png", COLOR, exif=exif)).values
    )


def test_heic_is_refused_by_name(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))
    with pytest.raises(UserError, match="is a HEIC picture"):
        check_size(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.webp", "a.npy", "a.npz", "a.exr", "a.hdr"])
def test_a_file_cut_short_anywhere_is_refused_by_name(name, tmp_path):
    whole = (write_light if name in ("a.exr", "a.hdr") else write)(tmp_path / name, COLOR).read_bytes()
    for length in [0, 3, 9, 30, 100, len(whole) // 2, len(whole) - 100]:
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(UserError, match=name):
            read(tmp_path / name)


def test_what_is_no_picture_is_refused(tmp_path):
    (tmp_path / "notes.png").write_text("Shopping list")
    write(tmp_path / "objects.npy", np.array([{}, {}]))
    write(tmp_path / "batch.npy", np.zeros((8, 16, 32)))
    for name in ["notes.png", "objects.npy", "batch.npy", "absent.png", ""]:
        with pytest.raises(UserError, match=name or tmp_path.name):
            read(tmp_path / name)
