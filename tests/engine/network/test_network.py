"""Our forward passes against diffusers' own, and the invariants that hold for any weights."""

import pytest
import torch
import torch.nn.functional as F
from diffusers import AutoencoderKL, UNet2DConditionModel
from safetensors.torch import load_file

from ldm3d_blender.engine.models.checkpoint import Checkpoint
from ldm3d_blender.engine.network import attention, layers
from ldm3d_blender.engine.network.transformer import Prompts
from ldm3d_blender.engine.network.unet import UNet
from ldm3d_blender.engine.network.vae import Autoencoder
from ldm3d_blender.engine.network.weights import Placement, Weights
from ldm3d_blender.engine.sampling.schedule import Schedule
from ldm3d_blender.progress import SILENT
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.rig import at, load, noise, relative_error

LIKE_THE_REAL_ONE = {
    "down_block_types": ("CrossAttnDownBlock2D",) * 3 + ("DownBlock2D",),
    "up_block_types": ("UpBlock2D",) + ("CrossAttnUpBlock2D",) * 3,
    "layers_per_block": 2,
}


@pytest.fixture(scope="module")
def pano(tmp_path_factory):
    return tiny_pano(tmp_path_factory.mktemp("pano"), unet=LIKE_THE_REAL_ONE)


@pytest.fixture(params=[True, False], ids=["onednn", "portable"])
def kernels(request, monkeypatch):
    """The portable kernels are the ones that GPUs run."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", request.param)


@pytest.fixture(params=[2**30, 3000], ids=["whole", "banded"])
def banding(request, monkeypatch):
    monkeypatch.setattr(layers, "CPU_BAND_VALUES", request.param)


@pytest.mark.parametrize("size", [(24, 32), (13, 22), (1, 3)])
@torch.no_grad()
def test_guided_unet_matches_diffusers_at_any_size(pano, kernels, size):
    model, theirs = load(pano), UNet2DConditionModel.from_pretrained(pano / "unet")
    latents = noise(2, 4, *size)
    uncond, cond = (
        theirs(latents, 700, model.text.encode(prompt, SILENT).repeat(2, 1, 1)).sample
        for prompt in ("fog", "a hall")
    )
    found = model.denoiser("a hall", "fog", 7)(latents, at(700))
    assert relative_error(found, uncond + 7 * (cond - uncond)) < 1e-4


@torch.no_grad()
def test_upscaling_unet_matches_diffusers(tmp_path, banding):
    model = load(tiny_sr(tmp_path), upscales=True)
    theirs, latents = UNet2DConditionModel.from_pretrained(tmp_path / "unet"), noise(1, 8, 21, 18)
    expected = theirs(latents, 31, model.text.encode("sharp", SILENT), class_labels=torch.tensor([20])).sample
    assert relative_error(model.denoiser("sharp", label=20)(latents, at(31)), expected) < 1e-4


@torch.no_grad()
def test_autoencoder_matches_diffusers(pano, kernels, banding):
    model, theirs = load(pano), AutoencoderKL.from_pretrained(pano / "vae")
    latents, picture = noise(2, 4, 9, 11), noise(2, 4, 72, 88).sigmoid()
    decoded = (theirs.decode(latents / 0.18215).sample / 2 + 0.5).clamp(0, 1)
    assert relative_error(model.decode(latents), decoded) < 1e-4
    drawn = theirs.encode(picture * 2 - 1).latent_dist.sample(torch.Generator().manual_seed(3)) * 0.18215
    assert relative_error(model.encode(picture, generator=torch.Generator().manual_seed(3)), drawn) < 1e-4


@pytest.mark.parametrize(("wrap", "joined"), [("none", ()), ("x", (3,)), ("y", (2,)), ("xy", (2, 3))])
def test_each_network_commutes_with_rolls_along_exactly_the_axes_that_wrap(pano, banding, wrap, joined):
    model = load(pano)
    denoiser = model.denoiser("a hall", "", 7, wrap=wrap)
    cases = [
        (lambda x: denoiser(x, at(500)), noise(1, 4, 16, 24), 8, 8),
        (lambda x: model.decode(x, wrap=wrap), noise(1, 4, 8, 8), 3, 24),
        (lambda x: model.encode(x, wrap=wrap), noise(1, 4, 64, 64).sigmoid(), 24, 3),
    ]
    for network, source, shift_in, shift_out in cases:
        for axis in (2, 3):
            error = relative_error(
                network(source.roll(shift_in, axis)), network(source).roll(shift_out, axis)
            )
            assert error < 1e-4 if axis in joined else error > 1e-2


def test_the_fast_step_is_within_three_percent_of_float32(pano):
    def outcomes(dtype):
        """The UNet's prediction, and the latents after Standard's first guided step."""
        model, latents = load(pano, dtype), noise(1, 4, 16, 32)
        step, following = Schedule(model.scheduler_config, 20).levels()[:2]
        guided = model.denoiser("a hall", "", 7, wrap="x")(latents, step)
        predicted = model.denoiser("a hall", wrap="x")(latents, at(600))
        return predicted, following.noisy(step.clean(latents, guided), guided)

    for fast, exact in zip(outcomes(torch.bfloat16), outcomes(torch.float32), strict=True):
        assert 0 < relative_error(fast, exact) < 0.03


@torch.no_grad()
def test_guidance_magnifies_rounding_less_than_in_diffusers_own_bfloat16(pano):
    model, latents = load(pano, torch.bfloat16), noise(1, 4, 16, 32)
    theirs = UNet2DConditionModel.from_pretrained(pano / "unet", torch_dtype=torch.bfloat16)
    uncond, cond = (
        theirs(latents.bfloat16(), 600, model.text.encode(prompt, SILENT)).sample.float()
        for prompt in ("", "a hall")
    )
    exact, fast = (each.denoiser("a hall", "", 7)(latents, at(600)) for each in (load(pano), model))
    assert relative_error(fast, exact) < relative_error(uncond + 7 * (cond - uncond), exact)


def test_the_fast_decode_keeps_fine_depth(pano):
    depth = load(pano, torch.bfloat16).decode(noise(1, 4, 64, 128), wrap="x")[0, 3]
    assert len((depth * 65535).round().unique()) > 20_000


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 0.005)])
def test_the_norm_that_cuda_runs_gives_the_same_networks(pano, monkeypatch, dtype, tolerance):
    def outputs(model):
        return model.denoiser("a hall", wrap="x")(noise(2, 4, 8, 16), at(600)), model.decode(
            noise(1, 4, 4, 8)
        )

    expected = outputs(load(pano))
    monkeypatch.setattr(layers, "TRANSPOSES_TO_NORMALISE", ("cpu",))
    monkeypatch.delattr(F, "group_norm")
    for found, wanted in zip(outputs(load(pano, dtype)), expected, strict=True):
        assert relative_error(found, wanted) < tolerance


@pytest.mark.parametrize("sharpness", [0.01, 1, 5, 40, 3000])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize("count", [700, 77], ids=["to itself", "to a prompt"])
def test_attention_is_right_however_peaked(sharpness, dtype, tolerance, count):
    """Random weights attend evenly; trained ones do not, and that is where a shortcut would fail."""
    queries, keys, values = (noise(1, 2, 700, 40, seed=seed).to(dtype) for seed in range(3))
    queries, keys = queries * sharpness / 40**0.5, keys[:, :, :count] + 2
    values = values[:, :, :count]
    expected = F.scaled_dot_product_attention(queries.double(), keys.double(), values.double(), scale=1)
    assert relative_error(attention.attend(queries, keys, values, SILENT), expected) < tolerance


@pytest.mark.parametrize("room", [0, 100_000, float("inf")])
def test_weights_that_do_not_fit_on_a_device_are_brought_to_it(pano, room):
    """torch's meta device stands in for a GPU: it computes only shapes, and refuses tensors from the CPU."""
    placement, checkpoint = Placement(torch.device("meta"), torch.float16, room), Checkpoint.open(pano, False)

    def weights(part):
        tensors = load_file(checkpoint.files[part])
        return Weights(frozenset(tensors), tensors.__getitem__, placement, torch.float16)

    unet, vae = UNet(weights("unet"), checkpoint.unet), Autoencoder(weights("vae"), checkpoint.vae)
    assert unet.conv_in.kernel.weight.is_cpu == (room == 0)
    assert vae.decoder.conv_out.kernel.weight.is_cpu == (room < float("inf"))
    latents, run = torch.empty(1, 8, 16, 4, device="meta"), layers.Pass("x", SILENT)
    predicted = unet(
        latents, latents.new_full((1,), 500), None, Prompts(torch.empty(2, 77, 32, device="meta")), run
    )
    assert (predicted.shape, predicted.dtype) == ((2, 8, 16, 4), torch.float32)
    assert vae.encode(vae.decode(latents, run), run).shape == (1, 8, 16, 8)
