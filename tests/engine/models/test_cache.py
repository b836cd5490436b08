import json
import os
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from safetensors.torch import load_file, save_file

from ldm3d_blender.catalog import PANO, SR
from ldm3d_blender.engine.models import devices, loading, memory
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.models.devices import Device
from ldm3d_blender.engine.sampling.loop import NotFinite, sample
from ldm3d_blender.errors import UserError
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, SamplingSettings
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.rig import Listener, load, noise

UNET = "unet/diffusion_pytorch_model.safetensors"
VAE = "vae/diffusion_pytorch_model.safetensors"
USUAL = SamplingSettings()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return tiny_pano(tmp_path_factory.mktemp("pano")), tiny_sr(tmp_path_factory.mktemp("sr"))


@pytest.fixture
def pano(originals, tmp_path):
    return shutil.copytree(originals[0], tmp_path / "my mödel")


@pytest.fixture
def models(pano, originals):
    machine = MachineSettings(device="cpu", offline=True, pano_folder=str(pano), sr_folder=str(originals[1]))
    return ModelCache(machine)


def rewrite(file, change):
    save_file(change({name: each.clone() for name, each in load_file(file).items()}), file)


def test_a_second_job_loads_nothing(models, pano):
    first, listener = models.load(PANO, USUAL, SILENT), Listener()
    (pano / "unet").rename(pano / "elsewhere")
    assert models.load(PANO, USUAL, listener) is first
    assert not listener.events


def test_one_model_is_warm_until_released(models):
    first = models.load(PANO, USUAL, SILENT)
    assert models.load(SR, USUAL, SILENT).unet.labels is not None
    assert models.load(PANO, USUAL, SILENT) is not first
    models.release()
    assert not models._model


def test_old_names_in_a_bin_file_give_the_same_model(pano):
    expected = load(pano).decode(noise(1, 4, 8, 8))
    old = {}
    for name, weight in load_file(pano / VAE).items():
        for new, was in {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "proj_attn"}.items():
            name = name.replace(new, was)
        old[name] = weight.clone()
    torch.save(old, (pano / VAE).with_suffix(".bin"))
    del weight
    (pano / VAE).unlink()
    assert torch.equal(load(pano).decode(noise(1, 4, 8, 8)), expected)


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        ("vae/config.json", {"in_channels": 6}, "older Intel/ldm3d"),
        ("vae/config.json", {"in_channels": 3}, "plain Stable Diffusion"),
        ("unet/config.json", {"in_channels": 8}, "is an upscaler"),
        ("unet/config.json", {"attention_head_dim": [5, 10, 20, 20]}, "attention_head_dim"),
        ("scheduler/scheduler_config.json", {"prediction_type": "v_prediction"}, "prediction_type"),
        ("scheduler/scheduler_config.json", {"beta_schedule": "sigmoid"}, "beta_schedule"),
        ("text_encoder/config.json", {"hidden_act": "gelu"}, "hidden_act"),
    ],
)
def test_the_wrong_kind_of_model_is_named(models, pano, file, change, said):
    (pano / file).write_text(json.dumps(json.loads((pano / file).read_bytes()) | change))
    with pytest.raises(UserError, match=said):
        models.load(PANO, USUAL, SILENT)


def test_a_wrong_model_does_not_cost_the_warm_one(models, pano):
    warm = models.load(PANO, USUAL, SILENT)
    with pytest.raises(UserError, match="cannot upscale"):
        models.load(SR, replace(USUAL, model=str(pano)), SILENT)
    assert models.load(PANO, USUAL, SILENT) is warm


@pytest.mark.parametrize("fate", ["missing", "cut short", "lfs pointer"])
@pytest.mark.parametrize(
    "file", [UNET, "vae/config.json", "text_encoder/pytorch_model.bin", "tokenizer/vocab.json"]
)
def test_a_damaged_file_is_reported(models, pano, file, fate):
    content = (pano / file).read_bytes()
    (pano / file).unlink()
    if fate != "missing":
        (pano / file).write_bytes(
            content[: len(content) // 2] if fate == "cut short" else b"version 1\noid sha256:0"
        )
    with pytest.raises(UserError, match=f"damaged.*{file.split('/')[0]}"):
        models.load(PANO, USUAL, SILENT)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda weights: {name: each for name, each in weights.items() if name != "conv_in.bias"}, "lacks"),
        (lambda weights: weights | {"add_embedding.weight": torch.zeros(1)}, "add_embedding"),
    ],
)
def test_every_weight_must_be_there_and_be_used(models, pano, change, said):
    rewrite(pano / UNET, change)
    with pytest.raises(UserError, match=said):
        models.load(PANO, USUAL, SILENT)


def test_a_bin_file_cannot_run_code(models, pano, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (pano / VAE).unlink()
    torch.save({"weight": Trap()}, (pano / VAE).with_suffix(".bin"))
    with pytest.raises(UserError, match="damaged"):
        models.load(PANO, USUAL, SILENT)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "name", ["/no/such/place", "./models/pano", "C:\\models\\pano", "pano", "a/b--c", "~nobody-/x", "a" * 300]
)
def test_a_mistyped_folder_is_not_taken_for_a_hub_name(models, name):
    with pytest.raises(UserError, match="no model folder"):
        models.load(PANO, replace(USUAL, model=name), SILENT)


def test_a_folder_of_something_else_is_refused(models, tmp_path):
    with pytest.raises(UserError, match="holds no LDM3D model"):
        models.load(PANO, replace(USUAL, model=str(tmp_path)), SILENT)


def test_nan_in_half_precision_is_retried_in_float32_and_remembered(models, pano, monkeypatch):
    monkeypatch.setattr(devices, "_fastest_safe", lambda kind: torch.float16)
    rewrite(pano / UNET, lambda weights: weights | {"conv_in.bias": weights["conv_in.bias"] * 1e6})

    def job(model):
        return sample(model.denoiser("a"), noise(1, 4, 8, 8), model.schedule(replace(USUAL, steps=2)))

    with pytest.raises(NotFinite):
        job(load(pano, torch.float16))
    listener = Listener()
    for _ in range(2):
        assert models.run(PANO, USUAL, listener, job).isfinite().all()
    assert ["float32" in notice for notice in listener.notices] == [True]


def test_nan_in_float32_is_an_error_and_never_a_black_picture(models, pano):
    rewrite(pano / VAE, lambda weights: weights | {"post_quant_conv.bias": torch.full((4,), torch.nan)})
    with pytest.raises(UserError, match="NaN"):
        models.run(PANO, USUAL, SILENT, lambda model: model.decode(noise(1, 4, 8, 8)))


def test_running_out_of_memory_gets_advice_and_other_faults_do_not(models):
    with pytest.raises(UserError, match="Memory ran out"):
        models.run(PANO, USUAL, SILENT, lambda model: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(RuntimeError):
        models.run(PANO, USUAL, SILENT, lambda model: torch.ones(2) + torch.ones(3))


def test_a_load_that_would_pass_a_containers_limit_is_refused(models, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000100000\n")
    (tmp_path / "memory.stat").write_text("anon 1000000000\nfile 5\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    with pytest.raises(UserError, match="free memory"):
        models.load(PANO, USUAL, SILENT)
    (tmp_path / "memory.max").write_text("max\n")
    assert models.load(PANO, USUAL, SILENT)


def test_only_a_reference_run_keeps_float32_weights(models, monkeypatch):
    monkeypatch.setattr(devices, "_fastest_safe", lambda kind: torch.float32)
    assert models.load(PANO, USUAL, SILENT).device == Device("cpu", torch.float32, half_weights=True)
    assert models.load(PANO, replace(USUAL, reference=True), SILENT).device == Device("cpu", torch.float32)


@pytest.mark.parametrize(("gpu_gigabytes", "ram_gigabytes"), [(3.5, 0.5), (2.5, 1.3), (1, 2.3)])
def test_ram_need_hold_only_what_the_gpu_cannot(monkeypatch, gpu_gigabytes, ram_gigabytes):
    published = {"unet": 3.44e9, "vae": 0.335e9, "text_encoder": 0.492e9}
    files = {part: Mock(stat=lambda size=size: Mock(st_size=size)) for part, size in published.items()}
    monkeypatch.setattr(loading, "free_on_gpu", lambda kind: gpu_gigabytes * 1e9)
    monkeypatch.setattr(loading, "require_ram", required := Mock())
    loading._placement(Mock(files=files), Device("cuda", torch.float16))
    assert required.call_args.args[0] == pytest.approx(ram_gigabytes * 1e9, abs=0.1e9)
