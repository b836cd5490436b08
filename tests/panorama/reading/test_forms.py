"""Renders with passes, cube maps, partial panoramas and other forms that artists bring."""

from itertools import product

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.coverage import filled_mask
from ldm3d_blender.panorama.reading.headers import title
from ldm3d_blender.panorama.reading.readers import read_faces, read_pair
from ldm3d_blender.panorama.shape.solve import solve_shape
from ldm3d_blender.settings import ImportSettings
from tests.panorama import rooms
from tests.panorama.reading.files import byte, photo, read, write, write_light
from tests.panorama.reading.forms import COLOR, DISTANCE, LIGHT, SIDES, VIEWS, gpano

pytestmark = pytest.mark.filterwarnings("error")

GREY_DEPTH = np.dstack([byte(rooms.disparity(DISTANCE))] * 3)


def color_error(reading):
    return abs(reading.rgbd.color.astype(int) - COLOR).mean()


def misplaced(reading):
    return rooms.misplaced(solve_shape(reading.rgbd).distance, DISTANCE)


@pytest.mark.parametrize(
    ("color", "depth"),
    [("ViewLayer.Combined.", "ViewLayer.Depth.Z"), ("", "Z"), ("Image.", "Depth.V"), ("", "depth.Z")],
)
def test_a_render_gives_its_passes(color, depth, tmp_path):
    others = [f"A.{each}" for each in ("Normal.X", "Normal.Y", "Normal.Z", "AO.R", "AO.G", "AO.B")]
    names = [*others, depth, *(color + each for each in "RGBA")]
    planes = np.dstack([LIGHT[::-1], LIGHT[:, ::-1], DISTANCE, LIGHT, np.ones_like(DISTANCE)])
    render = write_light(tmp_path / "render.exr", planes, names)
    graded = write(tmp_path / "graded.png", COLOR)
    for reading in (read(render), read(graded, render), read(render, graded)):
        assert (color_error(reading), misplaced(reading)) == (0, 0)
        assert "in metres" in reading.summary


def test_a_render_with_each_pass_in_a_part_of_its_own(tmp_path):
    path, parts = str(tmp_path / "a.exr"), {"Layer.Depth": DISTANCE[..., None], "Layer.Combined": LIGHT}
    specs = [oiio.ImageSpec(256, 128, values.shape[2], oiio.FLOAT) for values in parts.values()]
    for spec, name, letters in zip(specs, parts, ["Z", "RGB"], strict=True):
        spec.channelnames = tuple(f"{name}.{each}" for each in letters)
        spec.attribute("name", name)
    file = oiio.ImageOutput.create(path)
    file.open(path, tuple(specs))
    file.write_image(parts["Layer.Depth"])
    file.open(path, specs[1], "AppendSubimage")
    file.write_image(LIGHT.astype(np.float32))
    file.close()
    reading = read(tmp_path / "a.exr")
    assert (color_error(reading), misplaced(reading)) == (0, 0)


@pytest.mark.parametrize("depth", ["Layer.Mist.Z", "Layer.Depth.Z"])
def test_a_mist_pass_comes_with_a_doubt(depth, tmp_path):
    names = [*(f"Layer.Combined.{each}" for each in "RGB"), depth]
    reading = read(write_light(tmp_path / "a.exr", np.dstack([LIGHT, (DISTANCE / 25) ** 2]), names))
    assert ("Mist pass" in "".join(reading.doubts)) == ("Mist" in depth)


@pytest.mark.parametrize("top", [20, -6], ids=["cropped", "overscan"])
def test_an_exr_is_read_as_its_display_window(top, tmp_path):
    stored = LIGHT[top:] if top > 0 else np.pad(LIGHT, ((-top, -top), (0, 0), (0, 0)))
    spec = oiio.ImageSpec(256, len(stored), 3, oiio.FLOAT)
    spec.y, spec.full_height = top, 128
    file = oiio.ImageOutput.create(path := str(tmp_path / "a.exr"))
    file.open(path, spec)
    file.write_image(stored.astype(np.float32))
    file.close()
    color = read(tmp_path / "a.exr").rgbd.color
    assert np.array_equal(color[20:], COLOR[20:]) and color[:20].any() == (top < 0)


def test_an_archive_gives_its_depth_or_names_its_arrays(tmp_path):
    color = write(tmp_path / "a.png", COLOR)
    np.savez(tmp_path / "a.npz", pose=np.eye(4), confidence=DISTANCE**0, depth=DISTANCE)
    assert misplaced(read(color, tmp_path / "a.npz")) == 0
    np.savez(tmp_path / "b.npz", one=DISTANCE, two=DISTANCE)
    with pytest.raises(UserError, match=r"one\.npy, two\.npy"):
        read(color, tmp_path / "b.npz")


SHEETS = {
    "cross": ".u.. lfrb .d..",
    "cross from the left": "u... frbl d...",
    "upright cross": ".u. lfr .d. .B.",
    "strip": "rludfb",
    "strip round the room": "frblud",
    "column": "r l u d f b",
    "grid": "rlu dfb",
}


def sheet(layout, faces):
    cells = {name[0]: face for name, face in faces.items()}
    cells |= {".": 0 * cells["f"], "B": cells["b"][::-1, ::-1]}
    return np.vstack([np.hstack([cells[each] for each in row]) for row in SHEETS[layout].split()])


@pytest.mark.parametrize("layout", SHEETS)
def test_a_cube_map_in_one_picture(layout, tmp_path):
    color = write(tmp_path / "a.jpg", sheet(layout, {name: view[0] for name, view in VIEWS.items()}))
    depth = sheet(layout, {name: rooms.millimetres(view[1]) for name, view in VIEWS.items()})
    reading = read(color, write(tmp_path / "d.png", depth))
    assert color_error(reading) < 3
    assert misplaced(reading) < 0.015
    assert (reading.summary[:11], reading.doubts) == ("A cube map.", ())


def test_a_cube_maps_depth_may_be_its_z_buffers(tmp_path):
    across = (np.arange(64) + 0.5) / 32 - 1
    planar = {name: view[1] / np.sqrt(1 + across**2 + across[:, None] ** 2) for name, view in VIEWS.items()}
    color = write(tmp_path / "a.png", sheet("cross", {name: view[0] for name, view in VIEWS.items()}))
    reading = read(color, write(tmp_path / "d.png", rooms.millimetres(sheet("cross", planar))))
    assert "millimetres" in reading.summary
    assert misplaced(reading) < 0.015


@pytest.mark.parametrize("seed", range(3))
def test_six_files_in_any_order_with_top_and_bottom_turned(seed, tmp_path):
    rng = np.random.default_rng(seed)
    paths = [
        write(
            tmp_path / f"hall_{name}.png", np.rot90(view[0], 0 if name in SIDES else rng.integers(4)).copy()
        )
        for name, view in VIEWS.items()
    ]
    reading = read_faces(list(rng.permutation(paths)), ImportSettings())
    assert color_error(reading) < 1.5
    assert (reading.rgbd.origin.title, reading.doubts) == ("hall", ())


def test_six_files_that_make_no_cube(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (6, 4, 4, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    paths = [write(tmp_path / f"{index}.png", each) for index, each in enumerate(noise)]
    assert "do not join" in read_faces(paths, ImportSettings()).doubts[0]
    with pytest.raises(UserError, match=r"3\.png \(256×128\) is not a face"):
        read_faces([write(paths.pop(3), COLOR), *paths], ImportSettings())


@pytest.mark.parametrize("size", [(96, 64), (64, 48), (192, 32)])
def test_a_photo_with_the_shape_of_a_cube_map_is_not_one(size, tmp_path):
    with pytest.raises(UserError, match="not a panorama"):
        read(write(tmp_path / "a.png", COLOR[30 : 30 + size[1], : size[0]].copy()))


@pytest.mark.parametrize("crop", [(85, 42, 86, 44), (200, 30, 100, 60), (0, 32, 256, 64)])
@pytest.mark.parametrize("scale", [1, 3])
def test_a_partial_panorama_is_placed_and_the_rest_filled_softly(crop, scale, tmp_path):
    left, top, width, height = crop
    place = np.arange(top, top + height)[:, None], np.arange(left, left + width) % 256
    # Tags keep the first size when a picture is scaled.
    part = COLOR[place].repeat(scale, 0).repeat(scale, 1)
    rgbd = read(write(tmp_path / "a.jpg", part, subsampling=0, xmp=gpano(*crop, as_elements=scale > 1))).rgbd
    color = rgbd.color[scale // 2 :: scale, scale // 2 :: scale].astype(int)
    assert abs(color - COLOR)[place].mean() < 3
    is_filled = filled_mask(rgbd.facts)[2::4, 2::4] > 0.5
    assert (~is_filled).sum() == (~is_filled)[place].sum() == width * height
    assert color[is_filled].min() > 30
    assert np.percentile(abs(color - np.roll(color, 1, axis=1))[is_filled], 99) < 6
    assert np.ptp(color[[0, -1]], axis=1).max() <= 1


def test_tags_that_no_longer_fit_the_picture_are_ignored(tmp_path):
    assert filled_mask(read(write(tmp_path / "a.jpg", COLOR, xmp=gpano(0, 32, 256, 64))).rgbd.facts) is None


@pytest.mark.parametrize(("join", "is_squeezed"), list(product([np.hstack, np.vstack], [False, True])))
@pytest.mark.parametrize("order", [1, -1])
def test_colour_beside_or_over_depth_even_squeezed(join, is_squeezed, order, tmp_path):
    picture = Image.fromarray(join([photo(COLOR), GREY_DEPTH][::order]))
    reading = read(write(tmp_path / "a.jpg", picture.resize((256, 128)) if is_squeezed else picture))
    assert color_error(reading) < 6
    assert misplaced(reading) < 0.05


def test_a_grey_floor_under_the_horizon_is_not_depth(tmp_path):
    studio = np.vstack(
        [COLOR[:64], np.broadcast_to(np.arange(100, 164, dtype=np.uint8)[:, None, None], (64, 256, 3))]
    )
    studio[64:] += (20 * np.sin(np.arange(256) * np.pi / 32)[:, None] + 20).astype(np.uint8)
    assert read(write(tmp_path / "a.png", studio)).rgbd.origin.operation == "dome"


@pytest.mark.parametrize("height", [128, 144])
def test_dual_fisheye_is_refused_by_name_but_a_night_is_not(height, tmp_path):
    down, across = np.mgrid[:height, :256]
    is_in = np.hypot(across % 128 - 63.5, down - 63.5) < 64
    with pytest.raises(UserError, match="dual fisheye"):
        read(write(tmp_path / "a.jpg", np.resize(COLOR, (height, 256, 3)) * is_in[..., None]))
    assert read(write(tmp_path / "b.jpg", COLOR * (abs(down[:128] - 64) < 30)[..., None])).rgbd.color.any()


def test_a_two_to_one_texture_can_stay_flat(tmp_path):
    leaves = np.dstack([COLOR, 255 * (DISTANCE > 2.5).astype(np.uint8)])
    rgbd = read(write(tmp_path / "a.png", leaves), reader=read_pair).rgbd
    assert rgbd.projection == "flat"
    np.testing.assert_array_equal(rgbd.color, leaves)
    assert read_pair(write(tmp_path / "b.png", COLOR), None, ImportSettings(), True).rgbd.projection == "flat"


def test_an_ordinary_photo_cut_to_two_to_one_is_doubted(tmp_path):
    assert read(write(tmp_path / "a.png", COLOR)).doubts == ()
    (doubt,) = read(write(tmp_path / "b.png", COLOR[44:84, 20:100].copy())).doubts
    assert "do not join" in doubt


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("color", "Old Mill"),
        ("1", "Old Mill"),
        ("rgb_0003", "Old Mill"),
        ("lobby", "lobby"),
        ("pond", "pond"),
    ],
)
def test_a_file_with_no_name_of_its_own_takes_its_folders(name, expected, tmp_path):
    assert title(tmp_path / "Old Mill" / f"{name}.png") == expected


@pytest.mark.parametrize("has_depth", [False, True])
def test_a_tilted_camera_is_levelled_as_its_pose_says(has_depth, tmp_path):
    # Pitched up by 17°, after rolling its right side down by 8°.
    cos, sin = np.cos(np.radians(8)), np.sin(np.radians(8))
    tilt = rooms.tilted(17) @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    (color, distance), level = rooms.room(1).render(256, tilt=tilt), rooms.room(1).render(256)
    xmp = b'GPano:PosePitchDegrees="17.0" <GPano:PoseRollDegrees>8</GPano:PoseRollDegrees>'
    depth = write(tmp_path / "depth.png", rooms.millimetres(distance)) if has_depth else None
    reading = read(write(tmp_path / "tilted.jpg", color, xmp=xmp), depth)
    assert reading.summary.startswith("Levelled")
    assert abs(reading.rgbd.color.astype(int) - level[0]).mean() < 4
    if has_depth:
        assert rooms.misplaced(reading.rgbd.depth * reading.rgbd.meaning.metres, level[1]) < 0.02
