"""Keep Shape, on a model whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from ldm3d_blender.engine.pipelines.holding import Hold
from ldm3d_blender.engine.pipelines.img2img import SHAPE, img2img, remix
from ldm3d_blender.engine.pipelines.normalised_depth import normalised_shape
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import RemixSettings
from tests.engine.known_model import KnownModel
from tests.engine.rig import noise
from tests.panorama import rooms

SETTINGS = RemixSettings(seed=3, prompt="a cave", strength=1)


def picture(seed):
    return F.interpolate(0.5 + 0.12 * noise(1, 4, 4, 8, seed=seed), scale_factor=32)


def drawn(model, start, holds_depth, settings=SETTINGS):
    return img2img(model, start[0].numpy(), settings, SILENT, hold=Hold() if holds_depth else None)


@pytest.mark.parametrize("steps", [10, 20, 40])
def test_the_depth_is_steered_and_the_colour_is_free(steps):
    model, start, settings = KnownModel(), picture(0), replace(SETTINGS, steps=steps)
    free, held = (drawn(model, start, holds, settings) for holds in (False, True))
    assert torch.allclose(held[:, :3], free[:, :3], atol=0.01)
    assert (held - start)[:, :3].std() > 0.1
    assert (held - start)[:, 3].std() < 0.4 * (free - start)[:, 3].std()


def test_a_colour_that_the_model_ties_to_depth_follows_the_held_depth():
    def likeness(holds_depth):
        red = drawn(KnownModel(tie=0.9), start := picture(0), holds_depth)[0, 0]
        return np.corrcoef(red.flatten(), start[0, 3].flatten())[0, 1]

    assert likeness(True) > 0.5 > 2 * abs(likeness(False))


@pytest.mark.parametrize(("strength", "holds"), [(1, 3), (0.6, 1), (0.3, 0)])
def test_only_the_steps_that_form_the_layout_cost_more(strength, holds):
    drawn(model := KnownModel(), picture(0), True, replace(SETTINGS, strength=strength))
    assert (len(model.encoded), model.decodes) == (1 + holds, 1 + holds)


def test_the_model_is_shown_the_shape():
    color, distance = rooms.room().render(256)
    source, shape, model = rooms.metric_rgbd(color, distance), Shape(distance.clip(0, 2.5)), KnownModel()
    remix(source, replace(SETTINGS, steps=4), model, SILENT, shape)
    assert all(np.array_equal(each[0, 3], normalised_shape(shape, SHAPE)) for each in model.encoded)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_shape_is_shown_even_down_the_floor_and_constant_up_a_wall(scale):
    distance = rooms.room(furniture=0).render(256)[1]
    shown = normalised_shape(Shape(distance * scale, 1.6 * scale), (128, 256))
    assert (shown.min(), shown.max()) == (0, 1)
    rises = np.diff(shown[-30:-2], axis=0)
    assert rises == pytest.approx(rises.mean(), rel=0.02) and rises.mean() > 0
    assert np.ptp(shown[60:68], axis=0).max() < 0.005


def test_the_sky_is_shown_as_farthest():
    distance = rooms.park().render(256)[1].clip(0, SKY_DISTANCE)
    shown = normalised_shape(Shape(distance), distance.shape)
    assert (is_sky := distance == SKY_DISTANCE).any() and not shown[is_sky].any()
