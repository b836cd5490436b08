"""Every pipeline on torch's meta device, which computes only shapes, to find tensors left on the CPU."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ldm3d_blender.engine.models import devices, self_test
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.network import layers
from ldm3d_blender.engine.network.weights import Placement
from ldm3d_blender.engine.pipelines.depth_estimation import estimate_depth
from ldm3d_blender.engine.pipelines.img2img import remix
from ldm3d_blender.engine.pipelines.inpaint import repaint
from ldm3d_blender.engine.pipelines.text_to_panorama import generate
from ldm3d_blender.engine.pipelines.upscale.fast import FastUpscaler
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale, upscale_texture
from ldm3d_blender.engine.sampling import loop
from ldm3d_blender.panorama.masks import view_mask
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.sphere import direction
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import (
    GenerateSettings,
    MachineSettings,
    RemixSettings,
    RepaintSettings,
    UpscaleSettings,
)
from scripts.random_upscaler import write_upscaler
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.depth_anything import tiny_depth_anything
from tests.engine.rig import Listener
from tests.panorama import rooms

QUICK = {"seed": 1, "steps": 1}


class AsGpu(TorchDispatchMode):
    """Refuses to mix devices, which meta's own kernels often allow. Results come back as noise."""

    results = uploads = 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        options = options or {}
        tensors = [each for each in tree_leaves([arguments, options]) if isinstance(each, torch.Tensor)]
        if any(each.is_meta for each in tensors):
            if operator is torch.ops.aten._to_copy.default and options.get("device") == torch.device("cpu"):
                self.results += 1
                drawn = torch.rand(tensors[0].shape, generator=torch.Generator().manual_seed(self.results))
                return drawn.to(options.get("dtype") or tensors[0].dtype)
            if operator is torch.ops.aten._local_scalar_dense.default:
                raise RuntimeError("a value was read without a copy to the CPU")
            if operator is not torch.ops.aten.copy_.default and any(x.is_cpu and x.dim() for x in tensors):
                raise RuntimeError(f"{operator} was given tensors on two devices")
        elif operator is torch.ops.aten._to_copy.default and options.get("device") == torch.device("meta"):
            self.uploads += 1
        return operator(*arguments, **options)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    pano, sr = tiny_pano(tmp_path_factory.mktemp("pano")), tiny_sr(tmp_path_factory.mktemp("sr"))
    return MachineSettings(offline=True, pano_folder=str(pano), sr_folder=str(sr))


@pytest.fixture(scope="module")
def room():
    color, distance = rooms.room(furniture=0).render(128)
    return Rgbd(color, rooms.estimated(distance, seam=0))


@pytest.fixture
def gpu(monkeypatch):
    """`free` is its memory in bytes."""
    card = SimpleNamespace(free=8e9, is_available=lambda: True, Event=Mock, empty_cache=lambda: None)
    card.mem_get_info = lambda: (card.free, card.free)
    monkeypatch.setattr(torch, "meta", card, raising=False)
    monkeypatch.setattr(devices, "_GPUS", {"meta": "meta device"})
    monkeypatch.setattr(self_test, "fault", lambda placement: "")
    monkeypatch.setattr(layers, "TRANSPOSES_TO_NORMALISE", ("meta",))
    with AsGpu() as card.traffic:
        yield card
    assert card.traffic.results


def test_the_stand_in_catches_a_tensor_left_behind():
    with AsGpu(), pytest.raises(RuntimeError, match="two devices"):
        torch.nn.functional.linear(torch.empty(2, 2, device="meta"), torch.empty(2, 2))


@pytest.mark.parametrize(
    ("dtype", "free", "settings"),
    [
        (torch.float16, 8e9, {"quality": "draft"}),
        (torch.float32, 0, {}),
        (torch.float16, 8e9, {"reference": True}),
    ],
    ids=["draft", "a small old card", "reference"],
)
def test_generate(gpu, machine, monkeypatch, dtype, free, settings):
    gpu.free, listener = free, Listener()
    listener.wants_preview = True
    monkeypatch.setattr(devices, "_fastest_safe", lambda kind: dtype)
    # So that the tiny decoder works in bands, as the real one does.
    monkeypatch.setattr(layers, "GPU_BAND_VALUES", 2**21)
    made = generate(GenerateSettings(prompt="a hall", **QUICK | settings), ModelCache(machine), listener)
    assert made.color.shape == (512, 1024, 3)


def test_remix(gpu, machine, room):
    made = remix(room, RemixSettings(prompt="a hall", **QUICK), ModelCache(machine), SILENT)
    assert np.isfinite(made.depth).all()


def test_repaint(gpu, machine, room):
    mask, settings = view_mask(direction(0, 0), 40), RepaintSettings(prompt="a door", **QUICK)
    assert repaint(room, mask, settings, ModelCache(machine), SILENT).color.shape == room.color.shape


def test_upscale(gpu, machine, room):
    models, settings = ModelCache(machine), UpscaleSettings(scale=2, **QUICK)
    assert upscale(room, settings, models, SILENT).color.shape == (128, 256, 3)
    texture = np.random.default_rng(0).random((24, 40, 3), np.float32)
    assert upscale_texture(texture, None, settings, models, SILENT)[0].shape == (48, 80, 3)


@pytest.mark.parametrize("job", ["generate", "repaint", "upscale"])
def test_no_step_copies_to_or_from_the_device(gpu, machine, room, monkeypatch, job):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKS", 1e9)
    models, mask = ModelCache(machine), view_mask(direction(0, 0), 40)
    run = {
        "generate": lambda **how: generate(GenerateSettings(prompt="a", **how), models, SILENT),
        "repaint": lambda **how: repaint(room, mask, RepaintSettings(prompt="a", **how), models, SILENT),
        "upscale": lambda **how: upscale(room, UpscaleSettings(scale=2, **how), models, SILENT),
    }[job]

    def copies(steps):
        gpu.traffic.results = gpu.traffic.uploads = 0
        run(seed=1, steps=steps, quality="draft" if job == "upscale" else "standard")
        return gpu.traffic.results, gpu.traffic.uploads

    copies(1)
    assert copies(1) == copies(5 if job == "upscale" else 2)


def test_fast_upscale(gpu, machine, room, tmp_path):
    fast = FastUpscaler.load(str(write_upscaler(tmp_path / "a.pth", 1, 8)), machine, SILENT)
    assert upscale(room, UpscaleSettings(upscaler="fast"), fast, SILENT).color.shape == (256, 512, 3)


def test_estimate_depth(gpu, machine, room, tmp_path):
    assert estimate_depth(room, tiny_depth_anything(tmp_path), machine, SILENT).depth.shape == (64, 128)


def test_self_test(gpu):
    found = self_test.outputs(Placement(torch.device("meta"), torch.float16))
    assert found["decoder"].shape == (1, 32, 64, 4)
