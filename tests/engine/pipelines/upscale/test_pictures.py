from dataclasses import replace

import numpy as np
import pytest
import torch

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.models.devices import choose
from ldm3d_blender.engine.models.model import Model
from ldm3d_blender.engine.network.unet import UNet
from ldm3d_blender.engine.pipelines.upscale import diffusion
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale, upscale_texture
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.imaging.fill import wrapping_edges
from ldm3d_blender.panorama.rgbd import DepthMeaning, Facts, Origin, Rgbd
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, UpscaleSettings
from scripts.random_upscaler import write_upscaler
from tests.engine.checkpoints import tiny_sr
from tests.engine.pipelines.upscale.pairs import (
    assert_coarsely_alike,
    blocks,
    clouds,
    estimated_room,
    flat_pair,
    hard_pair,
)
from tests.engine.rig import Listener
from tests.panorama import rooms


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return ModelCache(MachineSettings(device="cpu", sr_folder=str(tiny_sr(tmp_path_factory.mktemp("sr")))))


def quick(**changes):
    return UpscaleSettings(**{"seed": 1, "steps": 1, "guidance": 1} | changes)


@pytest.mark.parametrize("scale", [2, 4])
@pytest.mark.parametrize(
    "source", [flat_pair(), hard_pair(), estimated_room(64)], ids=["flat", "hard", "room"]
)
def test_the_coarse_picture_is_the_inputs_and_the_detail_the_models(models, source, scale):
    first, again, other = (
        upscale(source, quick(scale=scale, seed=seed), models, SILENT) for seed in (1, 1, 2)
    )
    assert_coarsely_alike(first, source, scale)
    assert np.array_equal(first.color, again.color)
    assert np.array_equal(first.depth, again.depth)
    assert np.abs(first.color / 255 - other.color / 255).mean() > 0.005
    assert np.abs(first.depth - other.depth).mean() > 0.001


def test_nothing_marks_the_tiles_the_caps_or_the_wrap_of_a_panorama(models):
    source = Rgbd(np.full((256, 512, 3), 128, np.uint8), np.full((256, 512), 0.5, np.float32))
    listener = Listener()
    result = upscale(source, quick(), models, listener)
    assert_coarsely_alike(result, source, 4)
    color = result.color.astype(np.float32)
    across = np.abs(color - np.roll(color, 1, axis=1))[300:-300].mean(axis=(0, 2))
    down = np.abs(np.diff(color, axis=0))[128:-127].mean(axis=(1, 2))
    # Tiles begin at the wrap and every 512 columns, and overlap by 64. The decoder has a pattern of its
    # own, every 8 pixels, so columns are held against their like.
    by_tile = across.reshape(4, 512)
    assert by_tile[:, [0, 64]] == pytest.approx(np.median(across[::8]), rel=0.25)
    assert by_tile[:, :64].mean() == pytest.approx(by_tile[:, 64:].mean(), rel=0.1)
    assert down.reshape(-1, 8).mean(axis=1) == pytest.approx(down.mean(), rel=0.2)
    tiles = [(done, total) for stage, done, total, unit in listener.events if unit == "tiles"]
    assert tiles == [(done, 18) for done in range(19)]


def test_a_faint_16_bit_ramp_reaches_the_model_with_its_contrast(models, monkeypatch):
    seen, encode = [], Model.encode
    monkeypatch.setattr(Model, "encode", lambda self, x, **more: seen.append(x) or encode(self, x, **more))
    ramp = np.tile(np.arange(30000, 30064, dtype=np.float32) / 65535, (16, 1))
    result = upscale(replace(flat_pair(16, 64), depth=ramp), quick(), models, SILENT)
    assert torch.allclose(seen[0][0, 3, 8], torch.linspace(0, 1, 256), atol=0.02)
    assert np.abs(blocks(result.depth, 4)[..., 0] - ramp).max() < 2 / 65535


def test_measured_depth_keeps_its_outlines_its_sky_and_its_far_surfaces(models):
    source = rooms.metric_rgbd(*rooms.park().render(128))
    source = replace(source, origin=Origin("generate", "Park", "a park"))
    result = upscale(source, quick(seed=-1), models, SILENT)
    truth = rooms.metric_rgbd(*rooms.park().render(512)).depth

    def misplaced(depth):
        return (np.abs(depth - truth) > 0.05 * truth).mean()

    assert misplaced(result.depth) <= misplaced(source.depth.repeat(4, axis=0).repeat(4, axis=1))
    assert result.depth[result.depth > 0].min() > 0.99 * source.depth[source.depth > 0].min()
    assert (result.depth == 0).mean() == pytest.approx((source.depth == 0).mean(), abs=0.005)
    other = upscale(source, quick(), models, SILENT).depth
    assert 0 < (np.abs(other - result.depth) / np.maximum(other, 1e-6)).max() < 0.007
    assert result.meaning == source.meaning
    assert (result.origin.operation, result.facts.upscaler) == ("upscale", "ldm3d")
    assert result.origin.settings["seed"] >= 0


def test_the_terraces_of_8_bit_depth_are_not_enlarged(models):
    exact = np.tile(np.linspace(0.02, 0.06, 64, dtype=np.float32)[:, None], 128)
    source = Rgbd(flat_pair(64, 128).color, np.rint(exact * 255) / 255, DepthMeaning("disparity"))
    result = blocks(upscale(source, quick(scale=2), models, SILENT).depth, 2)[..., 0]
    assert np.abs(result - exact).mean() < 0.5 * np.abs(source.depth - exact).mean()


def test_a_step_in_depth_at_the_seam_is_not_smeared(models):
    source = Rgbd(flat_pair(32, 64).color, np.tile(np.linspace(0.4, 0.6, 64, dtype=np.float32), (32, 1)))
    depth = upscale(source, quick(), models, SILENT).depth
    assert depth[:, [0, -1]].mean(axis=0) == pytest.approx([0.4, 0.6], abs=0.005)


def test_no_pixel_floats_between_two_measured_surfaces(models):
    near = np.hypot(*np.ogrid[-16:16, -16:16]) < 9
    source = rooms.metric_rgbd(flat_pair(32, 32).color, np.where(near, 2.0, 30.0))
    metres = upscale(source, quick(), models, SILENT).depth * source.meaning.metres
    assert (np.isclose(metres, 2, rtol=0.004) | np.isclose(metres, 30, rtol=0.004)).all()


@pytest.mark.parametrize(("size", "depth_size"), [((1, 1), (1, 1)), ((3, 50), (7, 7)), ((37, 21), (60, 33))])
@pytest.mark.parametrize("reference", [False, True])
def test_any_size_works(models, size, depth_size, reference):
    source = replace(flat_pair(*size), depth=clouds(*depth_size, 1)[..., 0])
    result = upscale(source, quick(reference=reference, scale=2), models, SILENT)
    assert result.color.shape == (2 * size[0], 2 * size[1], 3)
    assert result.depth.shape == result.color.shape[:2]
    assert result.depth.dtype == np.float32
    assert 0 <= result.depth.min() <= result.depth.max() <= 1
    models.release()


def test_depth_finer_than_the_result_is_left_alone(models):
    source = replace(flat_pair(8, 8), depth=clouds(64, 64, 1)[..., 0])
    assert np.array_equal(upscale(source, quick(), models, SILENT).depth, source.depth)


def test_a_texture_keeps_its_range_its_alpha_and_its_scale_of_height(models):
    color, height = clouds(32, 32, 4), clouds(32, 32, 1, seed=1)[..., 0] * 900 - 400
    color[8:12, 8:12, :3], height[:4, :4] = 500, 1e10
    big, big_height = upscale_texture(color, height, quick(), models, SILENT)
    assert big[..., :3].min() >= 0
    assert big[38:42, 38:42, :3] == pytest.approx(500, rel=0.05)
    assert np.abs(blocks(big, 4)[..., 3] - color[..., 3]).max() < 0.02
    assert (big_height[:14, :14] == 1e10).all()
    assert np.abs(blocks(big_height[16:], 16) - blocks(height[4:], 4)).mean() < 0.01 * 900
    assert big_height[16:].max() <= height[height < 1e10].max() + 0.01


def test_a_texture_needs_no_partner(models):
    big, height = upscale_texture(clouds(20, 12), None, quick(), models, SILENT)
    assert (big.shape, big.dtype, height) == ((80, 48, 3), np.float32, None)


@pytest.mark.parametrize("joins", ["none", "x", "y", "xy"])
def test_edges_that_join_are_noticed_and_still_join(models, joins):
    picture = clouds(40, 56, 4, joins=joins)
    assert wrapping_edges(list(picture.transpose(2, 0, 1))) == joins
    big = np.dstack(upscale_texture(picture[..., :3], picture[..., 3], quick(), models, SILENT))
    for axis in np.flatnonzero(["y" in joins, "x" in joins]):
        steps = np.abs(big - np.roll(big, 1, axis)).mean(axis=1 - axis)
        assert (steps[0] < 1.2 * steps[1:].max(axis=0)).all()


def test_bad_input_is_refused_before_any_model_is_loaded():
    nowhere = ModelCache(MachineSettings(offline=True))
    with pytest.raises(UserError, match="past the limit"):
        upscale(flat_pair(), quick(max_size=128), nowhere, SILENT)
    with pytest.raises(UserError, match="past the limit"):
        upscale_texture(clouds(8, 40), None, quick(max_size=128), nowhere, SILENT)
    with pytest.raises(UserError, match="not a number"):
        upscale_texture(clouds(8, 8) * np.nan, None, quick(), nowhere, SILENT)


def test_a_long_job_says_how_long_before_it_starts_and_can_be_cancelled(models, monkeypatch):
    monkeypatch.setattr(diffusion, "FORECAST_SECONDS", 0)
    listener = Listener(stop=lambda heard: "Upscaling" in heard.stages)
    with pytest.raises(Cancelled):
        upscale(flat_pair(), quick(steps=100), models, listener)
    assert len(listener.notices) == 1
    assert "will take about" in listener.notices[0]


@pytest.fixture
def evaluations(models, monkeypatch):
    """How many tiles each call of the UNet gave back: two for each one that is guided."""
    # A new data folder has the device test itself, with a UNet.
    choose(models.machine)
    counts, call = [], UNet.__call__

    def counted(*arguments):
        counts.append(len(result := call(*arguments)))
        return result

    monkeypatch.setattr(UNet, "__call__", counted)
    return counts


def test_a_draft_takes_a_tenth_of_standards_evaluations(models, evaluations):
    upscale(hard_pair(), UpscaleSettings(seed=1, scale=2), models, SILENT)
    assert sum(evaluations) == 40
    evaluations.clear()
    draft = upscale(hard_pair(), UpscaleSettings(seed=1, scale=2, quality="draft"), models, SILENT)
    assert sum(evaluations) == 4
    assert_coarsely_alike(draft, hard_pair(), 2)


def test_a_draft_leaves_clear_sky_as_the_fast_upscaler_drew_it(models, evaluations, tmp_path, monkeypatch):
    color = np.tile(np.linspace(90, 160, 256).astype(np.uint8)[:, None, None], (1, 16, 3))
    color[-40:] = np.random.default_rng(0).integers(60, 200, (40, 16, 3))
    source, draft = (
        Rgbd(color, np.zeros((256, 16), np.float32), projection="flat"),
        quick(quality="draft", wrap="none"),
    )
    plain = upscale(source, draft, models, SILENT).color
    assert sum(evaluations) == 1
    monkeypatch.setattr(
        models, "machine", replace(models.machine, fast_file=str(write_upscaler(tmp_path / "a.pth", 1, 8)))
    )
    first, other = (upscale(source, replace(draft, seed=seed), models, SILENT).color for seed in (1, 2))
    # Keeping the coarse colours reaches far, and can tip the rounding of a level.
    assert np.array_equal(first[:300], other[:300]) and abs(first[:400].astype(int) - other[:400]).max() <= 1
    assert (first[-100:] != other[-100:]).mean() > 0.5
    assert (first[:400] != plain[:400]).mean() > 0.5


def test_with_no_room_to_grow_the_fast_upscalers_detail_is_redrawn(models):
    source, listener = (
        replace(flat_pair(), facts=Facts(upscaler="fast")),
        Listener(),
    )
    result = upscale(source, quick(max_size=128), models, listener)
    assert (result.color.shape, result.origin.settings["upscaler"]) == (source.color.shape, "ldm3d")
    assert "redraws" in listener.notices[0]
    assert upscale(source, quick(max_size=128, scale=2), models, SILENT).color.shape == (64, 96, 3)
