import pytest
import torch

from ldm3d_blender.engine.sampling.guidance import conditioned
from ldm3d_blender.engine.sampling.loop import sample
from ldm3d_blender.engine.sampling.tiling import LATENT, OVERLAP, Batcher, Grid, Span, tiled
from ldm3d_blender.settings import UpscaleSettings
from tests.engine.checkpoints import tiny_sr
from tests.engine.rig import load, noise


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load(tiny_sr(tmp_path_factory.mktemp("sr")), upscales=True)


@pytest.mark.parametrize("joins", [False, True])
def test_tiles_cover_an_axis_and_overlap(joins):
    for eighths in range(1, 257):
        span = Span.covering(8 * eighths, joins)
        total = torch.zeros(span.length).index_add(0, span.places(1).flatten(), span.weights(1).flatten())
        assert torch.allclose(total, torch.ones(span.length))
        assert span.side % 8 == 0
        following = [*span.starts[1:], span.length] if joins else span.starts[1:]
        assert all(
            start + span.side - after >= OVERLAP for start, after in zip(span.starts, following, strict=False)
        )
        assert joins or span.starts[-1] + span.side == span.length


def test_one_tile_equals_the_untiled_loop(model):
    grid = Grid.covering((16, 24), "none")
    denoiser, condition = model.denoiser("sharp", "", 9, label=20), noise(1, 4, 16, 24, seed=1)
    plain, in_tiles = (
        sample(conditioned(each, condition), noise(1, 4, 16, 24), model.schedule(UpscaleSettings(steps=3)))
        for each in (denoiser, tiled(denoiser, grid, Batcher()))
    )
    assert len(grid) == 1
    assert torch.equal(in_tiles, plain)


@pytest.mark.parametrize("joins", ["none", "x", "xy"])
@pytest.mark.parametrize("shape", [(8, 8), (80, 200)])
def test_blending_is_exact_for_a_denoiser_with_a_known_answer(model, shape, joins):
    def toward_condition(latents, step):
        return step.noise(latents[:, :4], latents[:, 4:])

    answer, schedule = noise(1, 4, *shape, seed=1), model.schedule(UpscaleSettings(steps=4))
    denoiser = tiled(toward_condition, Grid.covering(shape, joins), Batcher(3))
    result = sample(conditioned(denoiser, answer), noise(1, 4, *shape), schedule)
    assert torch.allclose(result, answer, atol=1e-4)


@pytest.mark.parametrize("cell", [1, LATENT])
def test_tiles_that_disagree_leave_no_step_at_their_borders_or_the_wrap(cell):
    levels = iter([0.0, 1.0, 1.0, 0.0, 1.0, 0.0] * 2)

    def flat(tiles):
        return torch.full((1, 4, tiles.shape[2] * cell, tiles.shape[3] * cell), next(levels))

    grid = Grid.covering((128, 192), "xy")
    result = grid.blend(flat, torch.zeros(1, 4, 128, 192), Batcher(), cell)
    assert result.max() - result.min() > 0.99
    for axis in (2, 3):
        assert (result - result.roll(1, axis)).abs().max() < 1.6 / (OVERLAP * cell)


def test_tiles_see_across_edges_that_join():
    def blur(tiles):
        return torch.nn.functional.avg_pool2d(tiles, 3, stride=1, padding=1)

    source = noise(1, 4, 64, 128)
    whole = blur(torch.nn.functional.pad(source, (1, 1, 1, 1), mode="circular"))[..., 1:-1, 1:-1]
    assert (Grid.covering((64, 128), "xy").blend(blur, source, Batcher()) - whole).abs().max() < 0.02
    assert (Grid.covering((64, 128), "none").blend(blur, source, Batcher()) - whole).abs().max() > 0.3


def test_the_batch_shrinks_when_memory_runs_out():
    def small_device(tiles):
        if len(tiles) > 2:
            raise torch.OutOfMemoryError
        return tiles * 2

    counts = []
    batcher, source, grid = (
        Batcher(8, counts.append),
        noise(1, 4, 128, 320),
        Grid.covering((128, 320), "none"),
    )
    assert torch.allclose(grid.blend(small_device, source, batcher), source * 2, atol=1e-5)
    assert (batcher.size, sum(counts)) == (2, len(grid))


def test_lack_of_memory_for_one_tile_is_passed_on():
    def no_room(tiles):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Batcher(4).run(no_room, torch.zeros(4, 4, 8, 8))
