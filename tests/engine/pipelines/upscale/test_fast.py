import os
from dataclasses import replace

import numpy as np
import pytest
import torch

from ldm3d_blender.engine.models import devices
from ldm3d_blender.engine.network import compact
from ldm3d_blender.engine.pipelines.upscale import fast as fast_module
from ldm3d_blender.engine.pipelines.upscale.fast import FastUpscaler
from ldm3d_blender.engine.pipelines.upscale.pictures import _pair, upscale, upscale_map, upscale_texture
from ldm3d_blender.engine.pipelines.upscale.sharp_depth import sharp_depth
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.imaging.resample import BOX, resize
from ldm3d_blender.panorama.rgbd import DepthMeaning, Origin, Rgbd
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, UpscaleSettings
from scripts.random_upscaler import PlainCompact, write_upscaler
from tests.engine.pipelines.upscale.pairs import (
    assert_coarsely_alike,
    blocks,
    clouds,
    estimated_room,
    flat_pair,
    hard_pair,
)
from tests.engine.rig import Listener, noise, relative_error
from tests.panorama import rooms

FAST = UpscaleSettings(upscaler="fast")
MACHINE = MachineSettings(device="cpu", offline=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_upscaler(tmp_path_factory.mktemp("fast") / "tiny.pth", 2, 8)


@pytest.fixture
def fast(file):
    return FastUpscaler.load(str(file), MACHINE, SILENT)


@pytest.mark.parametrize("wrap", ["none", "x", "y", "xy"])
@pytest.mark.parametrize(("layers", "channels", "size"), [(3, 64, (37, 22)), (9, 8, (5, 3)), (9, 8, (16, 3))])
def test_bands_are_those_of_one_plain_pass(tmp_path, monkeypatch, wrap, layers, channels, size):
    monkeypatch.setattr(compact, "_CPU_BAND_BYTES", 1)
    file, plain = write_upscaler(tmp_path / "a.pth", layers, channels), PlainCompact(layers, channels)
    plain.load_state_dict(torch.load(file)["params"])
    picture = noise(3, *size).sigmoid()
    # A picture that wraps is the middle of a row of its own copies.
    down, across = (12 // side + 1 if axis in wrap else 0 for side, axis in zip(size, "yx", strict=True))
    with torch.no_grad():
        whole = plain(picture.repeat(1, 2 * down + 1, 2 * across + 1)[None])[0]
    expected = whole[:, 4 * down * size[0] :, 4 * across * size[1] :][:, : 4 * size[0], : 4 * size[1]]
    for dtype, error in ((torch.float32, 1e-5), (torch.bfloat16, 5e-3)):
        network = fast_module._network(file, devices.Device("cpu", dtype))
        bands = list(network.bands(picture, wrap))
        assert relative_error(torch.cat(bands, dim=1), expected) < error
        # The tallest band decides the peak memory.
        assert max(band.shape[1] for band in bands) <= 8 * compact.SCALE


@pytest.mark.parametrize("scale", [2, 4, 8])
@pytest.mark.parametrize(
    "source", [flat_pair(), hard_pair(), estimated_room(64)], ids=["flat", "hard", "room"]
)
def test_the_coarse_picture_is_the_inputs(fast, source, scale):
    result = upscale(source, replace(FAST, scale=scale), fast, SILENT)
    assert result.depth.shape == result.color.shape[:2] == tuple(scale * side for side in source.depth.shape)
    assert np.abs(blocks(result.color, 8 * scale) - blocks(source.color, 8)).mean() / 255 < 0.02
    assert np.abs(blocks(result.depth, 8 * scale) - blocks(source.depth, 8)).mean() < 0.01


def test_a_panorama_has_no_seam_and_no_pinch_and_remembers_its_seed(fast):
    source = replace(estimated_room(512), origin=Origin("generate", "Hall", "a hall", {"seed": 7}))
    result = upscale(source, FAST, fast, SILENT)
    assert_coarsely_alike(result, source, 4)
    color = result.color.astype(np.float32)
    across = np.abs(color - np.roll(color, 1, axis=1)).mean(axis=(0, 2))
    assert across[0] < 1.3 * np.median(across[::4])
    # Round a pole, neighbours are almost the same point.
    assert np.abs(np.diff(color[[0, -1]], axis=1)).mean() < 0.1 * across.mean()
    made = result.origin
    assert (made.operation, made.model, made.settings["seed"]) == ("upscale", "tiny", 7)


def disc_pair(near, far, meaning, depth_side=32):
    """A red disc before a blue wall, the share of each pixel that it covers, and its true outline at ×4."""
    inside = np.hypot(*np.ogrid[-63.2:64, -63.7:64]) < 37
    cover = blocks(inside, 4)
    color = np.rint(cover * [200, 40, 40] + (1 - cover) * [40, 40, 200]).astype(np.uint8)
    depth = np.where(blocks(inside, 128 // depth_side)[..., 0] > 0.5, near, far).astype(np.float32)
    return Rgbd(color, depth, meaning, projection="flat"), inside


@pytest.mark.parametrize("depth_side", [32, 16])
@pytest.mark.parametrize(
    ("near", "far", "meaning"),
    [
        (0.05, 0.9, DepthMeaning("linear", "dark", 30)),
        (0.5, 0, DepthMeaning("disparity", zero="sky")),
        (0.8, 0.3, DepthMeaning()),
    ],
)
def test_no_pixel_floats_between_two_surfaces(fast, near, far, meaning, depth_side):
    source, inside = disc_pair(near, far, meaning, depth_side)
    depth = upscale(source, replace(FAST, wrap="none"), fast, SILENT).depth
    assert (np.isclose(depth, near, rtol=1e-4) | np.isclose(depth, far, rtol=1e-4)).all()
    blocky = np.kron(source.depth, np.ones((128 // depth_side,) * 2))
    assert (np.isclose(depth, near) != inside).sum() <= (np.isclose(blocky, near) != inside).sum()


def test_a_depth_edge_follows_the_new_colour():
    source, inside = disc_pair(0.8, 0.3, DepthMeaning())
    sharp = [np.where(inside, a, b).astype(np.float32) / 255 for a, b in ((200, 40), (40, 40), (40, 200))]

    def wrong(color):
        return (
            (sharp_depth(_pair(source, replace(FAST, wrap="none")), color[0].shape, SILENT)(color) > 0.5)
            != inside
        ).sum()

    assert wrong(sharp) < 0.3 * wrong([np.zeros_like(sharp[0])] * 3)


def test_an_estimators_ramp_becomes_a_step_and_a_slope_stays_smooth(fast):
    x = np.arange(64, dtype=np.float32)
    slope = np.tile(0.2 + x / 100, (16, 1))
    ramp = np.tile(np.interp(x, [30, 34], [0.3, 0.8]).astype(np.float32), (16, 1))
    slope, ramp = (
        upscale(replace(flat_pair(16, 64), depth=each), replace(FAST, wrap="none"), fast, SILENT).depth
        for each in (slope, ramp)
    )
    assert np.diff(slope[:, 4:-4]) == pytest.approx(1 / 400, abs=1e-5)
    assert (np.isclose(ramp, 0.3) | np.isclose(ramp, 0.8)).all()


def test_measured_depth_keeps_its_outlines_and_its_sky(fast):
    source, truth = (rooms.metric_rgbd(*rooms.park().render(width)) for width in (128, 512))
    depth = upscale(source, FAST, fast, SILENT).depth

    def misplaced(found):
        return (np.abs(found - truth.depth) > 0.05 * truth.depth).mean()

    assert misplaced(depth) < misplaced(np.kron(source.depth, np.ones((4, 4))))
    assert depth[depth > 0].min() > 0.99 * source.depth[source.depth > 0].min()


@pytest.mark.parametrize(("size", "depth_size"), [((1, 1), (1, 1)), ((3, 50), (7, 7)), ((37, 21), (60, 33))])
def test_any_size_works(fast, size, depth_size):
    source = replace(flat_pair(*size), depth=clouds(*depth_size, 1)[..., 0])
    result = upscale(source, replace(FAST, scale=2), fast, SILENT)
    assert result.depth.shape == result.color.shape[:2] == (2 * size[0], 2 * size[1])
    assert result.depth.dtype == np.float32
    assert 0 <= result.depth.min() <= result.depth.max() <= 1


def test_the_black_under_transparency_does_not_darken_the_rim(fast):
    cutout = np.zeros((32, 32, 4), np.uint8)
    cutout[8:24, 8:24] = 240, 220, 120, 255
    plain = np.full((32, 32, 3), (240, 220, 120), np.uint8)
    pairs = (
        _pair(Rgbd(each, np.zeros((32, 32), np.float32), projection="flat"), replace(FAST, wrap="none"))
        for each in (cutout, plain)
    )
    np.testing.assert_allclose(*(fast.color(pair, (128, 128), SILENT) for pair in pairs), atol=1 / 255)


def test_a_texture_keeps_its_range_its_alpha_and_a_smooth_height(fast):
    color, height = clouds(32, 32, 4), clouds(32, 32, 1, seed=1)[..., 0] * 900 - 400
    color[8:12, 8:12, :3] = 500
    big, big_height = upscale_texture(color, height, FAST, fast, SILENT)
    assert big[38:42, 38:42, :3] == pytest.approx(500, rel=0.05)
    assert np.abs(blocks(big, 4)[..., 3] - color[..., 3]).max() < 0.02
    assert np.abs(resize(big_height, (32, 32), "none", BOX) - height).max() < 0.02 * 900


@pytest.mark.parametrize("has_network", [True, False])
def test_normals_have_unit_length_and_packed_maps_stay_apart(fast, has_network):
    fast = fast if has_network else None
    vectors = np.random.default_rng(0).normal([0, 0, 2], 0.6, (16, 16, 3)).astype(np.float32)
    normals = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) / 2 + 0.5
    big = upscale_map(normals, True, FAST, fast, SILENT)
    assert np.linalg.norm(2 * big - 1, axis=-1) == pytest.approx(1, abs=1e-5)
    assert np.abs(blocks(big, 16) - blocks(normals, 4)).mean() < 0.03
    packed = clouds(16, 16) * np.float32([1, 1, 0])
    for is_normal in (False, True):
        assert not upscale_map(packed, is_normal, FAST, fast, SILENT)[..., 2].any()


def test_half_precision_that_overflows_is_run_again_in_float32(tmp_path):
    weights = torch.load(write_upscaler(tmp_path / "a.pth", 1, 8))["params"]
    weights["body.0.weight"] *= 1e6
    weights["body.2.weight"] /= 1e6
    torch.save(weights, tmp_path / "a.pth")
    half = devices.Device("cpu", torch.float16)
    fast = FastUpscaler(tmp_path / "a.pth", half, fast_module._network(tmp_path / "a.pth", half))
    assert_coarsely_alike(upscale(flat_pair(), FAST, fast, SILENT), flat_pair(), 4)


class RunsCode:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_other_files_are_refused_by_name_and_never_run(file, tmp_path):
    weights, path = torch.load(file)["params"], tmp_path / "other.pth"
    twice = weights | {name: weights[name][:12] for name in ("body.6.weight", "body.6.bias")}
    cut = {name: value for name, value in weights.items() if name != "body.2.bias"}
    for stored in (
        {},
        [1],
        torch.ones(2),
        {"conv_first.weight": torch.ones(1)},
        twice,
        cut,
        RunsCode(tmp_path / "ran"),
    ):
        torch.save(stored, path)
        with pytest.raises(UserError, match=r"other\.pth is damaged, or is not"):
            FastUpscaler.load(str(path), MACHINE, SILENT)
    for data in (b"", b"<html>", file.read_bytes()[:2000]):
        path.write_bytes(data)
        with pytest.raises(UserError, match="damaged"):
            FastUpscaler.load(str(path), MACHINE, SILENT)
    assert not (tmp_path / "ran").exists()


def test_it_can_be_cancelled(fast):
    with pytest.raises(Cancelled):
        upscale(flat_pair(), FAST, fast, Listener(stop=lambda heard: "Upscaling" in heard.stages))
