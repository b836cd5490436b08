import numpy as np
import pytest
import torch
from diffusers import (
    AutoencoderKL,
    DDIMScheduler,
    DPMSolverMultistepScheduler,
    StableDiffusionLDM3DPipeline,
    UNet2DConditionModel,
)
from transformers import CLIPTextModel, CLIPTokenizer

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines import text_to_panorama as generating
from ldm3d_blender.engine.pipelines import verify
from ldm3d_blender.engine.pipelines.text_to_panorama import generate, panorama_prompt
from ldm3d_blender.engine.sampling.loop import sample
from ldm3d_blender.engine.sampling.schedule import Schedule, step_count
from ldm3d_blender.errors import Cancelled
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import GenerateSettings, MachineSettings
from tests.engine.checkpoints import tiny_pano
from tests.engine.rig import Listener, at, load, noise

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def pano(tmp_path_factory):
    return tiny_pano(tmp_path_factory.mktemp("pano mödel"))


@pytest.fixture
def models(pano):
    return ModelCache(MachineSettings(device="cpu", pano_folder=str(pano)))


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(generating, "LATENT_SHAPE", (1, 4, 8, 16))


def published(folder, scheduler, **options):
    """The picture from diffusers' pipeline, (height, width, 4), before it is cut into colour and depth."""
    pipeline = StableDiffusionLDM3DPipeline(
        AutoencoderKL.from_pretrained(folder / "vae"),
        CLIPTextModel.from_pretrained(folder / "text_encoder"),
        CLIPTokenizer.from_pretrained(folder / "tokenizer"),
        UNet2DConditionModel.from_pretrained(folder / "unet"),
        scheduler.from_pretrained(folder / "scheduler"),
        *(None, None, None, False),
    )
    result = pipeline(output_type="np", **options)
    return np.dstack([result.rgb[0], result.depth[0]])


def test_reference_matches_the_published_pipeline(pano, models):
    settings = GenerateSettings(prompt="a hall", negative_prompt="fog", seed=5, steps=3, reference=True)
    ours = generate(settings, models, SILENT)
    theirs = published(
        pano,
        DDIMScheduler,
        prompt="a hall",
        negative_prompt="fog",
        width=1024,
        height=512,
        num_inference_steps=3,
        guidance_scale=7,
        generator=torch.Generator().manual_seed(5),
    )
    assert np.abs(ours.depth - theirs[..., 3]).mean() < 2e-4
    assert np.abs(ours.color / 255 - theirs[..., :3]).mean() < 0.3 / 255


def test_the_default_solver_matches_the_published_pipeline_with_dpm_solver(pano):
    model, start = load(pano), noise(1, 4, 8, 16)
    ours = model.decode(sample(model.denoiser("a hall", "", 7), start, Schedule(model.scheduler_config, 6)))
    options = {"prompt": "a hall", "num_inference_steps": 6, "guidance_scale": 7, "latents": start}
    theirs = published(pano, DPMSolverMultistepScheduler, width=128, height=64, **options)
    assert np.abs(ours[0].permute(1, 2, 0).numpy() - theirs).max() < 1e-3


def test_rolling_the_noise_rolls_the_output(pano):
    model = load(pano)

    def picture(start):
        denoiser = model.denoiser("a hall", "", 7, wrap="x")
        return model.decode(sample(denoiser, start, Schedule(model.scheduler_config, 3)), wrap="x")

    start = noise(1, 4, 16, 32)
    assert (picture(start.roll(8, 3)) - picture(start).roll(64, 3)).abs().max() < 1e-3


@pytest.mark.parametrize("reference", [True, False])
@pytest.mark.parametrize("strength", [1.0, 0.5, 0.01])
def test_a_perfect_denoiser_leads_to_its_latents_and_shows_them_on_the_way(pano, reference, strength):
    goal, shown = noise(1, 4, 8, 8, seed=1), []
    schedule = Schedule(load(pano).scheduler_config, 10, reference, strength)
    found = sample(
        lambda latents, step: step.noise(latents, goal),
        noise(1, 4, 8, 8),
        schedule,
        start=goal if strength < 1 else None,
        on_step=lambda step, clean: shown.append(clean),
    )
    assert len(shown) == schedule.count == max(1, int(10 * strength))
    assert all(torch.allclose(clean, goal, atol=1e-3) for clean in shown)
    assert (found - goal).abs().mean() < 0.03


def test_a_result_records_how_to_make_it_again(models, small):
    listener = Listener()
    listener.wants_preview = True
    first = generate(GenerateSettings(prompt=" a  hall", quality="draft"), models, listener)
    assert (first.origin.operation, first.origin.prompt, first.origin.title) == (
        "generate",
        " a  hall",
        "a hall",
    )
    assert first.origin.settings["steps"] == len(listener.previews) == 10
    assert (first.color.dtype, first.depth.dtype) == (np.uint8, np.float32)
    assert listener.stages == ["Loading the model", "Generating", "Decoding"]
    assert not listener.notices
    again = generate(GenerateSettings.from_values(first.origin.settings), models, SILENT)
    assert np.array_equal(again.color, first.color) and np.array_equal(again.depth, first.depth)


@pytest.mark.parametrize(
    "change",
    [{"seed": 2}, {"prompt": "sea"}, {"negative_prompt": "fog"}, {"guidance": 1}, {"seamless": False}],
)
def test_each_setting_changes_the_picture(models, small, change):
    usual = {"prompt": "a hall", "seed": 1, "steps": 2}
    first, second = (generate(GenerateSettings(**each), models, SILENT) for each in (usual, usual | change))
    assert np.abs(first.depth - second.depth).mean() > 0.003


def test_only_a_draft_drops_guidance_and_only_late(pano):
    model, latents = load(pano), noise(1, 4, 8, 8)
    full, draft, plain = (
        model.denoiser("a", "", 7),
        model.denoiser("a", "", 7, draft=True),
        model.denoiser("a"),
    )
    assert torch.equal(draft(latents, at(500)), full(latents, at(500)))
    assert torch.equal(draft(latents, at(300)), plain(latents, at(300)))
    assert not torch.equal(full(latents, at(300)), plain(latents, at(300)))
    assert step_count(GenerateSettings(prompt="a")) <= 25


def test_the_prefix_is_added_once_and_never_to_a_reference_run():
    assert panorama_prompt(GenerateSettings(prompt=" a hall ")) == "360 view of a hall"
    for typed in ("A 360  View of a hall", "360° view of a hall", "360-degree view of a hall"):
        assert panorama_prompt(GenerateSettings(prompt=typed)) == typed
    assert panorama_prompt(GenerateSettings(prompt="a hall", reference=True)) == "a hall"


def test_a_long_prompt_gets_a_notice_of_what_was_left_out(models, small):
    listener = Listener()
    # The tiny tokenizer spends a token a letter, and 9 on the prefix.
    generate(GenerateSettings(prompt="a" * 66 + " moon", steps=1), models, listener)
    assert [notice.split(": ")[-1] for notice in listener.notices] == ["moon"]


@pytest.mark.parametrize("stage", ["Loading the model", "Generating", "Decoding"])
def test_a_cancel_lands_inside_a_stage_and_spoils_nothing(models, small, stage):
    settings, began = GenerateSettings(prompt="a hall", seed=1, steps=1), []

    def stop(listener):
        began.extend(listener.events[-1:] if listener.events[-1][0] == stage else [])
        return len(began) > 10

    with pytest.raises(Cancelled):
        generate(settings, models, Listener(stop))
    assert bool(models._model) == (stage != "Loading the model")
    fresh = generate(settings, ModelCache(models.machine), SILENT)
    assert np.array_equal(generate(settings, models, SILENT).depth, fresh.depth)


def test_verify_measures_what_the_published_test_does_and_does_not_flatter(pano, models, monkeypatch):
    monkeypatch.setattr("ldm3d_blender.engine.sampling.schedule.REFERENCE_STEPS", 2)
    verdict = verify.verify(models, SILENT, str(pano))
    latents = torch.from_numpy(np.random.RandomState(0).standard_normal((1, 4, 64, 64))).float()
    options = {
        "num_inference_steps": 2,
        "guidance_scale": 7.5,
        "latents": latents,
        "width": 512,
        "height": 512,
    }
    theirs = published(pano, DDIMScheduler, prompt=verify.PROMPT, **options)
    figures = [theirs[..., :3].mean(), theirs[..., :3].std(), theirs[..., 3].mean(), theirs[..., 3].std()]
    assert list(verdict.measured.values()) == pytest.approx(figures, abs=1e-4)
    assert not verdict.agrees
    monkeypatch.setattr(verify, "EXPECTED", dict(zip(verdict.expected, figures, strict=True)))
    assert verify.verify(models, SILENT, str(pano)).agrees
