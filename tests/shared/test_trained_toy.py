"""What a user expects of each feature that samples, on a small model that has really been trained.

The toy knows rooms with furniture in red, blue and white. What passes here is not proven of LDM3D.
"""

import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from ldm3d_blender.api.panoramas.viewpoints import viewpoint
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.masks import view_mask
from ldm3d_blender.panorama.shape.distances import Shape
from ldm3d_blender.panorama.sphere import direction
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import GenerateSettings, MachineSettings, RemixSettings, RepaintSettings
from ldm3d_blender.settings.repairing import PoleSettings, SeamSettings
from ldm3d_blender.settings.viewpoints import ViewpointSettings
from tests.panorama import rooms

pytest.importorskip("torch")
from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines import img2img, inpaint, repair, text_to_panorama

QUICK = {"seed": 1, "steps": 8, "quality": "draft"}
WALLS = np.s_[236:256]
BARE = Shape(rooms.room(furniture=0).render(1024)[1])


@pytest.fixture(scope="module")
def toy(shared):
    return ModelCache(
        MachineSettings(device="cpu", offline=True, pano_folder=str(shared / "reference/toy-pano"))
    )


@pytest.fixture(scope="module")
def red_room(toy):
    return text_to_panorama.generate(GenerateSettings(prompt="an empty red room", **QUICK), toy, SILENT)


def redness(color):
    """From -1 for blue to 1 for red."""
    return np.median(color[..., 0].astype(int) - color[..., 2]) / 255


def step(one, other):
    return abs(one / 255 - other / 255).mean(axis=-1)


def test_a_blockout_follows_the_prompt_and_its_outlines_show(toy):
    distance = rooms.room(5, furniture=5).render(1024)[1]
    grey = rooms.metric_rgbd(np.full((512, 1024, 3), 150, np.uint8), distance)
    settings = RemixSettings(prompt="a blue room with red furniture", strength=0.9, **QUICK | {"steps": 10})
    color = img2img.remix(grey, settings, toy, SILENT, Shape(distance)).color
    assert redness(color[WALLS]) < -0.2
    shown = []
    for axis in 0, 1:
        is_outline = abs(np.log(np.roll(distance, 1, axis) / distance)) > 0.15
        shown.append(step(np.roll(color, 8, axis), np.roll(color, -8, axis))[8:-8][is_outline[8:-8]])
    assert np.mean(np.concatenate(shown) > 0.12) > 0.5


def test_a_remix_follows_its_prompt(toy, red_room):
    settings = RemixSettings(prompt="an empty blue room", strength=1, **QUICK)
    assert redness(img2img.remix(red_room, settings, toy, SILENT).color[WALLS]) < -0.2


def test_each_named_region_follows_its_own_prompt(toy, red_room):
    left = np.tile(np.arange(128) < 64, (64, 1))
    named = {"an empty blue room": left, "an empty red room": ~left}
    grey = replace(red_room, color=np.full_like(red_room.color, 150), named=named)
    settings = RemixSettings(prompt="an empty room", strength=1, **QUICK)
    color = img2img.remix(grey, settings, toy, SILENT, BARE).color
    assert redness(color[WALLS, :512]) < -0.1 < 0.1 < redness(color[WALLS, 512:])


def test_a_repaint_joins_its_surroundings(toy, red_room):
    mask = view_mask(direction(0, 0), 40) > 0.5
    settings = RepaintSettings(
        prompt="a red room with blue furniture", feather=0, **QUICK | {"quality": "standard"}
    )
    made = inpaint.repaint(red_room, mask.astype(np.float32), settings, toy, SILENT).color
    is_changed = (made != red_room.color).any(axis=-1)
    is_rim = is_changed != np.roll(is_changed, 1, axis=1)
    assert redness(red_room.color[WALLS]) > 0.2 and is_changed.any()
    assert np.mean(step(np.roll(made, 4, axis=1), np.roll(made, -4, axis=1))[is_rim] > 0.12) < 0.15


def test_fix_seam_removes_the_line(toy, red_room):
    color = (red_room.color * np.linspace(0.7, 1, 1024)[:, None]).astype(np.uint8)
    source = replace(red_room, color=color, facts=replace(red_room.facts, prompt="an empty red room"))
    made = repair.fix_seam(source, BARE, SeamSettings(**QUICK), toy, SILENT).color
    steps = step(made, np.roll(made, 1, axis=1)).mean(axis=0)
    assert step(color[:, 0], color[:, -1]).mean() > 0.15 and steps.max() < 0.02
    assert redness(made[WALLS, :16]) > 0.15


@pytest.mark.parametrize("is_zenith", [False, True])
def test_fix_floor_and_fix_sky_take_a_blot_away(toy, red_room, is_zenith):
    from_pole = np.s_[:: 1 if is_zenith else -1]
    color = red_room.color.copy()
    color[from_pole][:40] = 20
    made = repair.fix_pole(
        replace(red_room, color=color), BARE, is_zenith, PoleSettings(**QUICK), toy, SILENT
    )
    rows = made.color[from_pole]
    assert step(rows[:40], rows[90:110].mean(axis=(0, 1))).mean() < 0.12


def test_a_repaint_follows_its_prompt(toy, red_room):
    mask = np.tile(abs(np.arange(1024) - 512) < 256, (512, 1)).astype(np.float32)
    settings = RepaintSettings(prompt="an empty blue room", **QUICK | {"quality": "standard"})
    made = inpaint.repaint(red_room, mask, settings, toy, SILENT).color
    assert redness(made[WALLS, 384:640]) < -0.1 < 0.2 < redness(made[WALLS, :200])


def test_a_viewpoint_paints_what_was_hidden_as_the_place_that_it_is_in(toy, tmp_path):
    settings = GenerateSettings(prompt="a red room with white furniture", **QUICK)
    store.save(text_to_panorama.generate(settings, toy, SILENT), tmp_path / "room")
    machine, made = replace(toy.machine, python=sys.executable), {}
    with closing(Runner()) as runner:
        for inpaint_it in False, True:
            how = ViewpointSettings(inpaint=inpaint_it, **QUICK)
            folder = runner.run(viewpoint(machine, tmp_path / "room", (0.6, 0.4), how))
            made[inpaint_it] = store.load(folder).color
    is_painted = (made[True] != made[False]).any(axis=-1)
    is_rim = is_painted != np.roll(is_painted, 1, axis=1)

    def broken_rim(color):
        return np.mean(step(np.roll(color, 4, axis=1), np.roll(color, -4, axis=1))[is_rim] > 0.12)

    assert 0 < is_painted.mean() < 0.3 and redness(made[True][WALLS]) > 0.2
    assert broken_rim(made[True]) < broken_rim(made[False]) + 0.05
