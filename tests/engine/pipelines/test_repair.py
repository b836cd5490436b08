"""The repairs, on a model whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ldm3d_blender.engine.pipelines.repair import fix_pole, fix_seam
from ldm3d_blender.imaging.color import quantise
from ldm3d_blender.panorama.rgbd import Facts, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.shape.dome import dome
from ldm3d_blender.panorama.shape.updating import solved
from ldm3d_blender.panorama.sphere import latitudes, pixel_directions
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings.repairing import PoleSettings, SeamSettings
from scripts.random_upscaler import write_upscaler
from tests.engine.known_model import KnownModel
from tests.engine.rig import Listener
from tests.panorama import rooms

POLE = PoleSettings(seed=1, steps=4)


def place(kind, width=512):
    color, distance = getattr(rooms, kind)().render(width)
    return rooms.metric_rgbd(color, distance), Shape(distance.clip(0, SKY_DISTANCE))


def tiled_floor(height):
    """Red and green are waves along the floor's two axes, out of step so that a turn or a flip would show."""
    rays = pixel_directions(height, 2 * height)
    waves = np.sin(8 * rays / abs(rays[..., 2:]).clip(0.3) + [0.5, 1.5, 0])
    return quantise(0.5 + 0.3 * waves * [1, 1, 0])


class Restorer(KnownModel):
    """Always draws `picture`."""

    def __init__(self, picture):
        super().__init__()
        self.latents = self.encode(picture)

    def expected(self, latents, step):
        return self.latents


@pytest.mark.parametrize(("is_zenith", "height"), [(True, 256), (False, 256), (False, 1400)])
def test_a_pole_is_repainted_flat_and_lands_where_it_belongs(is_zenith, height, tmp_path):
    true, (source, shape) = tiled_floor(height), place("room", 64)
    from_pole = 90 - np.degrees(latitudes(height)) * (1 if is_zenith else -1)
    spoilt = np.where((from_pole < 15)[:, None, None], np.uint8(0), true)
    # Seen along the vertical, the floor is plain waves. Right is +X, and down is +Y for one who looks up.
    along = (torch.arange(512) + 0.5) / 256 - 1
    flat = torch.full((1, 4, 512, 512), 0.5)
    flat[0, 0] += 0.3 * torch.sin(8 * along + 0.5)
    flat[0, 1] += 0.3 * torch.sin(8 * along[:, None] * (1 if is_zenith else -1) + 1.5)
    model, listener = Restorer(flat), Listener()
    model.machine = replace(model.machine, fast_file=str(write_upscaler(tmp_path / "a.pth", 1, 8)))
    result = fix_pole(replace(source, color=spoilt), shape, is_zenith, POLE, model, listener)
    assert np.array_equal(result.color[from_pole >= 30], spoilt[from_pole >= 30])
    assert abs(result.color.astype(int) - true)[from_pole < 30].mean() < 6
    assert result.depth is source.depth and ("Upscaling" in listener.stages) == (height > 1000)
    assert model.encoded[1][0, :3].min() > 0.15


@pytest.mark.parametrize(
    ("kind", "is_zenith", "typed", "word"),
    [
        ("room", False, "", "ground"),
        ("room", True, "", "ceiling"),
        ("park", True, "", "sky"),
        ("room", False, "a rug", "rug"),
    ],
)
def test_a_pole_is_asked_for_as_an_ordinary_photo(kind, is_zenith, typed, word):
    fix_pole(*place(kind, 128), is_zenith, replace(POLE, prompt=typed), model := KnownModel(), SILENT)
    ((prompt, wrap),) = model.prompts
    assert word in prompt and "360" not in prompt and wrap == "none"


def test_a_dome_is_called_neither_sky_nor_ceiling():
    source = dome(np.full((64, 128, 3), 90, np.uint8), "")
    fix_pole(source, solved(source).shape, True, POLE, model := KnownModel(), SILENT)
    assert model.prompts == [("photo looking straight up", "none")]


@pytest.mark.parametrize(("prompt", "words"), [("a library", "a library"), ("", "a place")])
def test_the_seam_is_repainted_from_pole_to_pole_as_the_place_that_it_is_in(prompt, words):
    (source, shape), model = place("room"), KnownModel()
    source = Rgbd(source.color, source.depth, source.meaning, facts=Facts(prompt))
    result = fix_seam(source, shape, SeamSettings(seed=1, steps=4), model, SILENT)
    changed = (result.color != source.color).any(axis=-1)
    assert changed[:, [0, -1]].mean() > 0.9 and not changed[64:-64, 26:-26].any()
    assert result.depth is source.depth and model.prompts == [(f"360 view of {words}", "x")]
    assert model.decodes > 1
