from dataclasses import replace

import numpy as np
import pytest
import torch
from diffusers import (
    AutoencoderKL,
    DDIMScheduler,
    DPMSolverMultistepScheduler,
    StableDiffusionImg2ImgPipeline,
    UNet2DConditionModel,
)
from transformers import CLIPTextModel, CLIPTokenizer

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines.img2img import differential_mask, img2img_latents, remix
from ldm3d_blender.engine.sampling.loop import sample
from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.rgbd import DepthMeaning
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, RemixSettings
from scripts.random_upscaler import write_upscaler
from tests.engine.checkpoints import tiny_pano
from tests.engine.rig import Listener, load, noise, relative_error
from tests.panorama import rooms


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_pano(tmp_path_factory.mktemp("pano"))


@pytest.mark.parametrize("strength", [0.3, 0.6, 1.0])
@pytest.mark.parametrize("reference", [True, False])
def test_latents_match_the_image_to_image_pipeline(folder, strength, reference):
    model = load(folder)
    scheduler = (
        DDIMScheduler.from_config(model.scheduler_config)
        if reference
        else DPMSolverMultistepScheduler.from_config(model.scheduler_config, timestep_spacing="linspace")
    )
    pipeline = StableDiffusionImg2ImgPipeline(
        AutoencoderKL.from_pretrained(folder / "vae"),
        CLIPTextModel.from_pretrained(folder / "text_encoder"),
        CLIPTokenizer.from_pretrained(folder / "tokenizer"),
        UNet2DConditionModel.from_pretrained(folder / "unet"),
        scheduler,
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    prompt, start = "360 view of a cave", model.encode(noise(1, 4, 64, 128).sigmoid())
    expected = pipeline(
        prompt,
        image=start,
        strength=strength,
        num_inference_steps=7,
        guidance_scale=7,
        generator=torch.Generator().manual_seed(5),
        output_type="latent",
    ).images
    settings = RemixSettings(seed=5, steps=7, prompt=prompt, strength=strength, seamless=False)
    found = img2img_latents(model, start, replace(settings, reference=reference), SILENT)
    assert relative_error(found, expected) < 1e-4


def test_a_mask_holds_latents_until_their_share_of_the_steps_is_left(folder):
    start, change_map = torch.ones(1, 4, 1, 4), torch.tensor([0, 0.25, 0.5, 1])
    held = []
    denoiser = differential_mask(lambda latents, step: step.noise(latents, -start), start, change_map)
    schedule = load(folder).schedule(RemixSettings(steps=4, prompt="a cave"))
    sample(denoiser, noise(1, 4, 1, 4), schedule, start, lambda step, clean: held.append(clean[0, 0, 0] > 0))
    assert torch.stack(held).sum(dim=0).tolist() == [4, 3, 2, 0]


def test_any_panorama_is_remixed_into_the_models_own_form(folder):
    source = rooms.metric_rgbd(*rooms.park().render(200))
    models, listener = ModelCache(MachineSettings(device="cpu", pano_folder=str(folder))), Listener()
    listener.wants_preview = True
    result = remix(
        source, RemixSettings(steps=4, strength=0.5, prompt="a  cave", guidance=1), models, listener
    )
    assert (result.color.shape, result.depth.shape) == ((512, 1024, 3), (512, 1024))
    assert result.meaning == DepthMeaning()
    assert (result.origin.operation, result.origin.title) == ("remix", "a cave")
    assert result.origin.settings["seed"] >= 0
    assert [np.shape(picture) for picture in listener.previews] == [(64, 128, 3)] * 2
    with pytest.raises(UserError, match="flat picture"):
        remix(replace(source, projection="flat"), RemixSettings(prompt="a cave"), models, listener)


@pytest.mark.parametrize("has_upscaler", [True, False])
def test_a_large_panorama_comes_back_at_its_size(folder, tmp_path, has_upscaler):
    file = str(write_upscaler(tmp_path / "a.pth", 1, 8)) if has_upscaler else ""
    machine = MachineSettings(device="cpu", offline=True, pano_folder=str(folder), fast_file=file)
    source, listener = rooms.metric_rgbd(*rooms.park().render(200)), Listener()
    source = replace(source, color=source.color.repeat(7, axis=0).repeat(7, axis=1))
    result = remix(source, RemixSettings(steps=1, prompt="a cave", guidance=1), ModelCache(machine), listener)
    assert (result.color.shape, result.depth.shape) == ((700, 1400, 3), (700, 1400))
    assert ("Upscaling" in listener.stages, bool(listener.notices)) == (has_upscaler, not has_upscaler)
