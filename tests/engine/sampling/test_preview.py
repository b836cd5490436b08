import numpy as np
import pytest
import torch

from ldm3d_blender.engine.sampling import preview
from tests.engine.checkpoints import tiny_pano
from tests.engine.rig import Listener, load, noise


@pytest.fixture
def model(tmp_path):
    return load(tiny_pano(tmp_path))


def watching():
    listener = Listener()
    listener.wants_preview = True
    return listener


def test_the_preview_resembles_what_the_loaded_decoder_draws(model):
    latents = torch.nn.functional.interpolate(0.6 * noise(1, 4, 6, 12, seed=3), (24, 48), mode="bicubic")
    listener = watching()
    preview.show(model, latents, listener)
    (picture,) = listener.previews
    drawn = torch.nn.functional.avg_pool2d(model.decode(latents), 8)[0, :3].permute(1, 2, 0).numpy()
    assert (picture.shape, picture.dtype) == ((24, 48, 3), np.uint8)
    assert np.abs(picture / 255 - drawn).mean() < np.abs(drawn.mean(axis=(0, 1)) - drawn).mean()


def test_a_linear_decoder_is_recovered(model, monkeypatch):
    matrix = 0.1 * noise(4, 4, 1, 1)

    def decode(latents, reporter=None):
        return torch.nn.functional.interpolate(0.5 + torch.conv2d(latents, matrix), scale_factor=8)

    monkeypatch.setattr(model, "decode", decode)
    latents, listener = noise(1, 4, 1, 1, seed=1).expand(1, 4, 4, 4), watching()
    preview.show(model, latents, listener)
    assert np.abs(listener.previews[0] - decode(latents)[0, :3, 0, 0].numpy() * 255).max() < 1


def test_the_decoder_runs_once_and_only_if_someone_is_watching(model, monkeypatch):
    calls, decode = [], model.decode
    monkeypatch.setattr(model, "decode", lambda latents, **more: calls.append(1) or decode(latents, **more))
    unwatched = Listener()
    preview.show(model, noise(1, 4, 8, 8), unwatched)
    assert (calls, unwatched.previews) == ([], [])
    for _ in range(3):
        preview.show(model, noise(1, 4, 8, 8), watching())
    assert len(calls) == 1
