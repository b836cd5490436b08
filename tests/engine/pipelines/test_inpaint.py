from dataclasses import replace

import numpy as np
import pytest

from ldm3d_blender.engine.models.cache import ModelCache
from ldm3d_blender.engine.pipelines.inpaint import repaint
from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.masks import view_mask
from ldm3d_blender.panorama.rgbd import Rgbd
from ldm3d_blender.panorama.sphere import direction, pixel_directions
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, RepaintSettings
from scripts.random_upscaler import write_upscaler
from tests.engine.checkpoints import tiny_pano, tiny_sr
from tests.engine.rig import Listener
from tests.panorama import rooms

SETTINGS = RepaintSettings(seed=1, steps=2, guidance=1, prompt="a piano", feather=4)
AHEAD = direction(0, -0.1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    pano = tiny_pano(tmp_path_factory.mktemp("pano"))
    return ModelCache(MachineSettings(device="cpu", pano_folder=str(pano)))


@pytest.fixture(scope="module")
def room():
    color, distance = rooms.room(furniture=0).render(1024)
    return Rgbd(color, rooms.estimated(distance, seam=0))


@pytest.fixture(scope="module")
def repainted(room, models):
    return repaint(room, view_mask(AHEAD, 40), SETTINGS, models, SILENT)


def degrees_from(forward, picture):
    return np.degrees(np.arccos((pixel_directions(*picture.shape[:2]) @ forward).clip(-1, 1)))


def assert_changed_only_within(result, source, forward, radius, rim):
    for new, old in ((result.color, source.color), (result.depth, source.depth)):
        angles = degrees_from(forward, old)
        assert (new.shape, new.dtype) == (old.shape, old.dtype)
        assert np.array_equal(new[angles > radius + rim], old[angles > radius + rim])
        assert (new[angles < radius] != old[angles < radius]).mean() > 0.5


def test_only_the_region_changes(room, repainted):
    assert_changed_only_within(repainted, room, AHEAD, 20, rim=4.4)
    assert (repainted.meaning, repainted.origin.operation) == (room.meaning, "repaint")


def test_a_mask_across_the_seam_behaves_like_any_other(room, repainted, models):
    def turned(picture):
        return np.roll(picture, 499, axis=1)

    mask = turned(view_mask(AHEAD, 40))
    assert mask[:, 0].any() and mask[:, -1].any()
    result = repaint(Rgbd(turned(room.color), turned(room.depth)), mask, SETTINGS, models, SILENT)
    assert np.array_equal(result.color, turned(repainted.color))
    assert np.array_equal(result.depth, turned(repainted.depth))


def test_new_depth_meets_the_old_without_a_step_even_with_no_feather(room, models):
    result = repaint(room, view_mask(AHEAD, 40), replace(SETTINGS, feather=0), models, SILENT)
    assert_changed_only_within(result, room, AHEAD, 20, rim=0.01)
    change, angles = result.depth - room.depth, degrees_from(AHEAD, room.depth)
    assert np.abs(change[(angles > 19.65) & (angles < 20)]).mean() < 0.15 * np.abs(change[angles < 18]).mean()


def test_measured_depth_keeps_its_meaning(models):
    color, distance = rooms.park().render(300)
    source = rooms.metric_rgbd(color, distance[::2, ::2])
    down = direction(1, -1.4)
    result = repaint(source, view_mask(down, 50)[::4, ::4], SETTINGS, models, SILENT)
    assert_changed_only_within(result, source, down, 22, rim=10)
    assert result.meaning == source.meaning
    assert np.isfinite(result.depth).all()


@pytest.mark.parametrize("upscaler", ["fast", "ldm3d", ""])
def test_on_a_large_panorama_the_region_is_upscaled_if_it_can_be(room, models, upscaler, tmp_path):
    source = Rgbd(*(picture.repeat(2, axis=0).repeat(2, axis=1) for picture in (room.color, room.depth)))
    machine, has_upscaler = replace(models.machine, offline=True), bool(upscaler)
    if upscaler == "fast":
        machine = replace(machine, fast_file=str(write_upscaler(tmp_path / "a.pth", 1, 8)))
    elif upscaler:
        machine = replace(machine, sr_folder=str(tiny_sr(tmp_path)))
    behind, listener = direction(3.1, 0), Listener()
    result = repaint(source, view_mask(behind, 30), SETTINGS, ModelCache(machine), listener)
    assert_changed_only_within(result, source, behind, 15, rim=4.7)
    assert ("Upscaling" in listener.stages, bool(listener.notices)) == (has_upscaler, not has_upscaler)
    rim = np.abs(degrees_from(behind, source.depth) - 18.5) < 0.5
    assert np.abs(result.depth - source.depth)[rim].mean() < 0.01


def test_8_bit_depth_stays_on_its_levels(room, models):
    source = replace(room, depth=np.rint(room.depth * 255) / 255)
    levels = repaint(source, view_mask(AHEAD, 40), SETTINGS, models, SILENT).depth * 255
    assert np.abs(levels - levels.round()).max() < 1e-3


def test_an_empty_mask_is_refused(room, models):
    with pytest.raises(UserError, match="mask is empty"):
        repaint(room, np.zeros((8, 16), np.float32), SETTINGS, models, SILENT)
