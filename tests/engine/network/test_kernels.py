"""The kernels that differ by device: Winograd's convolution, weights kept in float16, and Apple's layout."""

from collections import Counter

import pytest
import torch
import torch.nn.functional as F
from diffusers import AutoencoderKL, UNet2DConditionModel
from safetensors.torch import load_file
from torch.overrides import TorchFunctionMode

from ldm3d_blender.engine.network import attention, layers, layout, winograd
from ldm3d_blender.engine.network.transformer import Prompts
from ldm3d_blender.engine.network.unet import UNet
from ldm3d_blender.engine.network.vae import Autoencoder
from ldm3d_blender.engine.network.weights import Placement, Weights
from ldm3d_blender.progress import SILENT
from tests.engine.checkpoints import tiny_pano
from tests.engine.rig import noise, relative_error

CPU = torch.device("cpu")


class Wide:
    """A checkpoint with enough channels for Winograd's method, as diffusers loads it and as we do."""

    def __init__(self, folder):
        self.folder = tiny_pano(
            folder, unet={"block_out_channels": (64, 64, 96, 96)}, vae={"block_out_channels": (8, 64, 64, 64)}
        )
        self.unet = UNet2DConditionModel.from_pretrained(folder / "unet").requires_grad_(False)
        self.vae = AutoencoderKL.from_pretrained(folder / "vae").requires_grad_(False)

    def ours(self, placement):
        def weights(part):
            tensors = load_file(self.folder / part / "diffusion_pytorch_model.safetensors")
            return Weights(frozenset(tensors), tensors.__getitem__, placement, placement.dtype)

        return UNet(weights("unet"), self.unet.config), Autoencoder(weights("vae"), self.vae.config)

    def errors(self, unet, vae, size):
        """Against diffusers: of two prompts' predictions, of a decode, and of an encode."""
        latents, text, run = noise(1, 4, *size), noise(2, 77, 32, seed=1), layers.Pass("none", SILENT)
        picture = self.vae.decode(latents).sample
        x, pixels = (each.permute(0, 2, 3, 1).contiguous() for each in (latents, picture))
        pairs = [
            (unet(x, 500, None, Prompts(text), run), self.unet(latents.repeat(2, 1, 1, 1), 500, text).sample),
            (vae.decode(x, run), picture),
            (vae.encode(pixels, run), self.vae.encode(picture).latent_dist.parameters),
        ]
        return [relative_error(found.permute(0, 3, 1, 2), expected) for found, expected in pairs]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return Wide(tmp_path_factory.mktemp("wide"))


@pytest.mark.parametrize("block", [1, 30_000, 10**7])
@pytest.mark.parametrize("shape", [(2, 8, 16), (1, 13, 22), (3, 1, 1), (1, 6, 3)])
def test_winograd_is_as_exact_as_float32_at_any_size(monkeypatch, shape, block):
    monkeypatch.setattr(winograd, "_BLOCK_VALUES", block)
    batch, height, width = shape
    # As after a SiLU: not centred on zero, and with a few channels far larger than the rest.
    x = F.silu(noise(batch, height + 2, width + 2, 70) * noise(70, seed=1).exp())
    weight, bias = noise(75, 70, 3, 3, seed=2), noise(75, seed=3)
    expected = F.conv2d(x.double().permute(0, 3, 1, 2), weight.double(), bias.double()).permute(0, 2, 3, 1)
    assert relative_error(winograd.convolve(x, winograd.arrange(weight), bias), expected) < 3e-6


@pytest.mark.parametrize(
    ("size", "band"), [((8, 16), 2**30), ((7, 10), 20_000)], ids=["whole", "odd, banded"]
)
@pytest.mark.parametrize(("half_weights", "tolerance"), [(False, 2e-5), (True, 2e-3)])
def test_winograd_networks_match_diffusers(wide, monkeypatch, size, band, half_weights, tolerance):
    monkeypatch.setattr(layers, "CPU_BAND_VALUES", band)
    unet, vae = wide.ours(Placement(CPU, torch.float32, half_weights=half_weights))
    assert unet.mid_block[0][0].conv1.kernel.by_winograd
    assert max(wide.errors(unet, vae, size)) < tolerance


def test_half_weights_take_half_the_room_and_spare_the_ends(wide):
    def load(half_weights):
        placement = Placement(torch.device("meta"), torch.float32, 10**9, half_weights)
        return *wide.ours(placement), 10**9 - placement.room

    (unet, vae, halved), (_, _, whole) = load(True), load(False)
    assert 0.5 < halved / whole < 0.52
    assert unet.conv_out.kernel.weight.dtype == vae.decoder.conv_out.kernel.weight.dtype == torch.float32
    x, prompts = torch.empty(1, 8, 8, 4, device="meta"), Prompts(torch.empty(1, 77, 32, device="meta"))
    assert unet(x, 500, None, prompts, layers.Pass("x", SILENT)).shape == x.shape


class Views(TorchFunctionMode):
    """Counts each kernel's calls, and those in which it got a strided or offset tensor."""

    KERNELS = frozenset(
        {"conv2d", "linear", "scaled_dot_product_attention", "group_norm", "batch_norm", "layer_norm"}
    )

    def __init__(self):
        super().__init__()
        self.calls, self.with_views = Counter(), Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function.__name__ in self.KERNELS:
            self.calls[function.__name__] += 1
            tensors = [each for each in (*arguments, *options.values()) if isinstance(each, torch.Tensor)]
            if any(each.storage_offset() or not each.is_contiguous() for each in tensors):
                self.with_views[function.__name__] += 1
        return function(*arguments, **options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_apple_gpus_get_only_contiguous_tensors_with_no_offset(wide, monkeypatch, dtype):
    """torch's meta device, which keeps strides and offsets, stands in for Apple's."""
    monkeypatch.setattr(layers, "GPU_BAND_VALUES", 20_000)
    monkeypatch.setattr(attention, "_SCORES_PER_CALL", 2_000)

    def watched():
        unet, vae = wide.ours(Placement(torch.device("meta"), dtype, half_weights=True))
        x, prompts = torch.empty(1, 6, 8, 4, device="meta"), Prompts(torch.empty(2, 77, 32, device="meta"))
        run = layers.Pass("x", SILENT)
        with Views() as views:
            unet(x, 500, None, prompts, run)
            vae.encode(vae.decode(x, run), run)
        return views

    assert watched().with_views
    monkeypatch.setattr(layout, "MISREADS_VIEWS", ("meta",))
    views = watched()
    assert set(views.calls) == Views.KERNELS
    assert not views.with_views


def test_apples_layout_gives_the_same_results(wide, monkeypatch):
    monkeypatch.setattr(layout, "MISREADS_VIEWS", ("cpu",))
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr("ldm3d_blender.engine.network.kernels._FEWEST_WINOGRAD_CHANNELS", 10**6)
    monkeypatch.setattr(layers, "CPU_BAND_VALUES", 20_000)
    assert max(wide.errors(*wide.ours(Placement(CPU, torch.float32)), (6, 8))) < 2e-5
