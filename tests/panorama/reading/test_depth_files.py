"""Every form of depth file gives the same place, with no settings."""

import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.reading.depth.palettes import STOPS, palette
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE
from ldm3d_blender.panorama.shape.solve import solve_shape
from tests.panorama import rooms
from tests.panorama.reading.files import byte, read, word, write, write_deep_png, write_light, write_rgb_tiff

pytestmark = pytest.mark.filterwarnings("error")

COLOR, ROOM = rooms.room(1).render(384)
PARK = rooms.park(1).render(384)[1]
LOW_ROOM = rooms.room(2).render(384, eye_height=1.2)[1]


@pytest.fixture
def color(tmp_path):
    return write(tmp_path / "färg bild.png", COLOR)


def stored(reading, folder):
    """The distances as a build sees them: after the trip through 16 bits."""
    store.save(reading.rgbd, folder / "panorama")
    return solve_shape(store.load(folder / "panorama"))


def channels(values, count):
    return np.dstack([values] * count)


FORMS = {
    "millimetres.png": ("linear", rooms.millimetres),
    "millimetres.tif": ("linear", lambda d: rooms.millimetres(d).astype(">u2")),
    "millimetres.npy": ("disparity", lambda d: rooms.millimetres(d).astype(np.int64)),
    "metres.tif": ("disparity", lambda d: d),
    "metres.npy": ("disparity", lambda d: d[None, None].astype(float)),
    "metres.npz": ("disparity", lambda d: d),
    "centimetres.npy": ("linear", lambda d: d * 100),
    "disparity.png": ("disparity", lambda d: word(rooms.disparity(d))),
    "disparity.npy": ("disparity", lambda d: 700 / d - 20),
    "disparity.jpg": ("disparity", lambda d: byte(rooms.disparity(d))),
    "rgb.png": ("disparity", lambda d: channels(byte(rooms.disparity(d)), 3)),
    "rgba.png": ("disparity", lambda d: Image.fromarray(byte(rooms.disparity(d))).convert("RGBA")),
    "grey-alpha.png": ("disparity", lambda d: Image.fromarray(byte(rooms.disparity(d))).convert("LA")),
    "indexed.png": (
        "disparity",
        lambda d: Image.fromarray(byte(rooms.disparity(d))).convert("RGB").quantize(),
    ),
    "mist.png": ("linear", lambda d: word(rooms.stretched(d.clip(0, 35)))),
    "inverted-linear.png": ("linear", lambda d: byte(1 - rooms.stretched(d.clip(0, 30)))),
    "inverted-disparity.png": ("disparity", lambda d: word(1 - rooms.disparity(d))),
    "estimated.png": ("estimated", lambda d: word(rooms.estimated(d))),
    "estimated.npy": ("estimated", lambda d: 2 * rooms.estimated(d) - 1),
}


@pytest.mark.parametrize("distance", [ROOM, PARK], ids=["room", "park"])
@pytest.mark.parametrize("name", FORMS)
def test_form(name, distance, color, tmp_path):
    kind, values = FORMS[name]
    reading = read(color, write(tmp_path / name, values(distance)))
    assert reading.rgbd.meaning.kind == kind
    assert rooms.misplaced(stored(reading, tmp_path).distance, distance) < 0.02


@pytest.mark.parametrize("name", STOPS)
@pytest.mark.parametrize("form", ["disparity", "reversed disparity", "linear", "reversed linear"])
def test_colour_maps_either_way_round(name, form, color, tmp_path):
    values = rooms.disparity(ROOM) if "disparity" in form else rooms.stretched(ROOM)
    picture = palette(name)[byte(1 - values if "reversed" in form else values)]
    reading = read(color, write(tmp_path / "depth.jpg", picture))
    assert name in reading.summary
    assert rooms.misplaced(solve_shape(reading.rgbd).distance, ROOM) < 0.02


@pytest.mark.parametrize(
    "save",
    [
        lambda path, levels: write_deep_png(path, channels(levels, 3)),
        lambda path, levels: write_deep_png(path, np.dstack([channels(levels, 3), levels | 65535])),
        lambda path, levels: write_deep_png(path, np.dstack([levels, levels | 65535])),
        lambda path, levels: write_rgb_tiff(path, channels(levels, 3)),
        lambda path, levels: write_rgb_tiff(path, channels(levels, 3), order=">"),
        lambda path, levels: write_rgb_tiff(path, channels(levels, 3), order=">", deflate=True),
    ],
    ids=["png", "png alpha", "png grey alpha", "tiff", "tiff big-endian", "tiff deflated"],
)
def test_sixteen_bit_channels_are_read_exactly(save, color, tmp_path):
    levels = rooms.millimetres(ROOM)
    np.testing.assert_array_equal(word(read(color, save(tmp_path / "depth", levels)).rgbd.depth), levels)


def test_eight_bit_values_are_kept_as_they_are(color, tmp_path):
    levels = byte(0.2 + 0.5 * rooms.stretched(ROOM))
    np.testing.assert_array_equal(byte(read(color, write(tmp_path / "d.png", levels)).rgbd.depth), levels)


@pytest.mark.parametrize("sky", [np.inf, np.nan, 1e10, 65504, 0, -1])
@pytest.mark.parametrize("only_red", [False, True])
def test_a_renderers_sky_and_true_scale(sky, only_red, color, tmp_path):
    distance = rooms.park(2).render(256, eye_height=2.2)[1]
    light = channels(np.where(np.isinf(distance), sky, distance), 4)
    light[..., 3] = 1
    if only_red:
        light[..., 1:3] = 0
    reading = read(color, write_light(tmp_path / "z.exr", light))
    found = stored(reading, tmp_path)
    assert "in metres" in reading.summary
    assert found.eye_height == pytest.approx(2.2, abs=0.005)
    assert rooms.misplaced(found.distance, distance, tolerance=0.005) < 0.001


@pytest.mark.parametrize("stray", [np.inf, np.nan, 1e10, -np.inf])
@pytest.mark.parametrize("form", ["metres", "disparity"])
def test_one_stray_number_changes_nothing(stray, form, color, tmp_path):
    values = ROOM.copy() if form == "metres" else 50 / ROOM
    values[48, 7] = stray
    found = stored(read(color, write(tmp_path / "d.npy", values)), tmp_path)
    np.testing.assert_allclose(found.distance, ROOM, rtol=0.05)


def test_near_and_far_both_survive_with_sky_and_holes(color, tmp_path):
    far_and_near = rooms.Block((-900, 700, 0), (900, 800, 200)), rooms.Ball((0.6, 0, 1.5), 0.2)
    distance = rooms.Place((*rooms.park().shapes, *far_and_near)).render(256)[1]
    values = distance.copy()
    values[100:110:2, ::3] = np.nan
    found = stored(read(color, write(tmp_path / "d.npy", values)), tmp_path)
    np.testing.assert_allclose(found.distance, np.minimum(distance, SKY_DISTANCE), rtol=0.04)


@pytest.mark.parametrize(("per_metre", "eye_height"), [(1000, 1.2), (4000, 1.6), (512, 1.6)])
def test_sixteen_bits_are_millimetres_only_if_the_room_is_believable(per_metre, eye_height, color, tmp_path):
    reading = read(color, write(tmp_path / "d.png", (LOW_ROOM * per_metre).round().astype(np.uint16)))
    assert solve_shape(reading.rgbd).eye_height == pytest.approx(eye_height, abs=0.005)


def test_scattered_zeros_are_holes_and_solid_ones_overhead_are_sky(color, tmp_path):
    sparse = rooms.millimetres(ROOM) * (np.random.default_rng(0).random(ROOM.shape) < 0.3)
    assert read(color, write(tmp_path / "a.png", sparse)).rgbd.meaning.zero == "missing"
    assert read(color, write(tmp_path / "b.png", rooms.millimetres(PARK))).rgbd.meaning.zero == "sky"


def test_the_black_far_end_of_a_closed_room_is_not_sky(color, tmp_path):
    levels = byte((rooms.disparity(ROOM) - 0.03).clip(0))
    assert solve_shape(read(color, write(tmp_path / "d.png", levels)).rgbd).distance.max() < 8


def test_transparent_depth_is_blank(color, tmp_path):
    is_sky = np.isinf(PARK)
    levels = np.dstack([np.where(is_sky, 200, byte(rooms.disparity(PARK))), 255 * ~is_sky]).astype(np.uint8)
    assert (
        rooms.misplaced(solve_shape(read(color, write(tmp_path / "d.png", levels)).rgbd).distance, PARK)
        < 0.01
    )


@pytest.mark.parametrize("name", ["millimetres.png", "disparity.png", "mist.png"])
def test_a_corridor_whose_walls_are_nearer_than_its_floor(name, color, tmp_path):
    walls = rooms.Block((0.7, -20, 0), (2, 20, 3)), rooms.Block((-2, -20, 0), (-0.8, 20, 3))
    distance = rooms.Place((*rooms.room(0, furniture=0, size=(6, 9)).shapes, *walls)).render(256)[1]
    reading = read(color, write(tmp_path / name, FORMS[name][1](distance)))
    assert rooms.misplaced(solve_shape(reading.rgbd).distance, distance) < 0.01


@pytest.mark.parametrize(
    ("setting", "value", "field", "expected"),
    [
        ("depth_kind", "estimated", "kind", "estimated"),
        ("polarity", "bright", "near_is", "bright"),
        ("unit", "relative", "metres", None),
        ("unit", "m", "metres", 65535),
        ("holes", "missing", "zero", "missing"),
        ("holes", "value", "zero", "value"),
    ],
)
def test_overrides_win(setting, value, field, expected, color, tmp_path):
    reading = read(color, write(tmp_path / "d.png", rooms.millimetres(PARK)), **{setting: value})
    assert getattr(reading.rgbd.meaning, field) == expected


def test_a_tinted_depth_map_is_refused_until_called_grey(color, tmp_path):
    depth = write(tmp_path / "d.png", byte(rooms.disparity(ROOM)[..., None] * [0.3, 1, 0.4]))
    with pytest.raises(UserError, match="not a depth map"):
        read(color, depth)
    assert rooms.misplaced(solve_shape(read(color, depth, color_map="grey").rgbd).distance, ROOM) < 0.01


def test_contradictory_overrides_and_blank_depth_are_refused(color, tmp_path):
    with pytest.raises(UserError, match="can have a unit"):
        read(color, write(tmp_path / "d.png", rooms.millimetres(ROOM)), unit="mm", depth_kind="disparity")
    with pytest.raises(UserError, match="holds no depth"):
        read(color, write(tmp_path / "d.npy", ROOM * np.nan))


@pytest.mark.parametrize("shape", [(2, 4), (4, 8), (17, 35), (64, 128)])
def test_any_numbers_of_any_size_give_a_world(shape, color, tmp_path):
    noise = np.random.default_rng(0).random(shape)
    for index, values in enumerate([byte(noise), word(noise), noise * 1e30, noise - 0.5, byte(noise) | 255]):
        reading = read(color, write(tmp_path / f"{index}.{'npy' if index in (2, 3) else 'png'}", values))
        assert ((reading.rgbd.depth >= 0) & (reading.rgbd.depth <= 1)).all()
        assert np.isfinite(solve_shape(reading.rgbd).distance).all()
