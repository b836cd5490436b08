from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import (
    DepthAnythingForDepthEstimation,
    DPTImageProcessorPil,
)

from ldm3d_blender.engine.pipelines.depth_estimation import estimate_depth
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.panorama.rgbd import Origin, Rgbd
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import EstimateSettings, MachineSettings
from tests.engine.depth_anything import tiny_depth_anything
from tests.engine.rig import Listener
from tests.panorama import rooms

MACHINE = MachineSettings(device="cpu", offline=True)
PHOTO = Rgbd(rooms.room().render(128)[0], np.zeros((4, 8), np.float32), origin=Origin("dome", "Hall"))


@pytest.mark.parametrize(("seed", "kind"), [(0, "relative"), (1, "relative"), (2, "relative"), (0, "metric")])
def test_the_real_network_class_runs_end_to_end(tmp_path, seed, kind):
    source = replace(PHOTO, exr=tmp_path / "hall.exr")
    settings = tiny_depth_anything(tmp_path, seed, depth_estimation_type=kind)
    result = estimate_depth(source, settings, MACHINE, SILENT)
    assert (result.color is source.color, result.exr) == (True, source.exr)
    assert (result.depth.shape, result.depth.dtype) == ((64, 128), np.float32)
    assert 0 <= result.depth.min() < result.depth.max() == 1
    assert (result.meaning.kind, result.origin.operation) == ("disparity", "estimate")


def test_views_are_prepared_as_the_models_own_preprocessor_would(tmp_path, monkeypatch):
    seen, forward = [], DepthAnythingForDepthEstimation.forward
    monkeypatch.setattr(
        DepthAnythingForDepthEstimation, "forward", lambda self, x: seen.append(x) or forward(self, x)
    )
    plain = np.full((56, 112, 3), (200, 90, 30), np.uint8)
    estimate_depth(replace(PHOTO, color=plain), tiny_depth_anything(tmp_path), MACHINE, SILENT)
    processor = DPTImageProcessorPil(
        do_resize=False, image_mean=[0.485, 0.456, 0.406], image_std=[0.229, 0.224, 0.225]
    )
    assert torch.allclose(seen[0], processor(plain[:, :56], return_tensors="pt").pixel_values, atol=1e-4)


def test_it_can_be_cancelled_inside_a_view(tmp_path):
    listener = Listener(stop=lambda heard: heard.checks > 20)
    with pytest.raises(Cancelled):
        estimate_depth(PHOTO, tiny_depth_anything(tmp_path), MACHINE, listener)
    assert listener.events[-1][:2] == ("Estimating depth", 0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", b"version https://git-lfs", "damaged"),
        ("model.safetensors", None, "damaged"),
        ("config.json", b"{", "damaged"),
        ("config.json", None, "no Depth Anything"),
        ("config.json", b'{"model_type": "bert"}', "no Depth Anything"),
    ],
)
def test_a_bad_model_folder_is_named(tmp_path, name, content, message):
    settings = tiny_depth_anything(tmp_path)
    (tmp_path / name).unlink()
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        estimate_depth(PHOTO, settings, MACHINE, SILENT)


def test_without_the_model_and_offline_it_says_so():
    with pytest.raises(UserError, match="not downloaded"):
        estimate_depth(PHOTO, EstimateSettings(), MACHINE, SILENT)
