"""Edits that are right alone, in the sequences that once went wrong."""

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.addon import preferences
from ldm3d_blender.api.panoramas import viewpoints
from ldm3d_blender.errors import UserError
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import library, store
from ldm3d_blender.panorama.rgbd import Facts
from ldm3d_blender.scene.world import embedded
from ldm3d_blender.settings.viewpoints import ViewpointSettings
from tests.addon.tasks import worlds
from tests.scene import stage

ldm3d = bpy.ops.ldm3d


def test_reusing_a_repair_leaves_the_panel_fit_for_the_next_world(scene, room, models):
    panel = scene.ldm3d.generate
    panel.prompt, panel.guidance = "a library", 1
    ldm3d.fix_floor(seed=3)
    panel.guidance = 7
    ldm3d.history_reuse()
    assert (panel.prompt, panel.negative_prompt, panel.seamless) == ("a library", "", True)
    assert (panel.seed, panel.guidance) == (3, 1)


def test_fix_sky_sees_the_sky_that_the_artist_made(scene, room, models):
    scene.ldm3d.generate.guidance = 1
    ldm3d.make_sky(look=(0, 90, 100))
    ldm3d.fix_sky()
    assert "open sky" in embedded.record(room).origin.settings["prompt"]


def test_an_upscaled_photo_still_lacks_depth(enabled, models, fast_file, tmp_path):
    Image.fromarray(stage.place()[0][::4, ::4]).save(tmp_path / "photo.png")
    ldm3d.import_panorama(filepath=str(tmp_path / "photo.png"))
    ldm3d.upscale(scale=2, model=fast_file)
    record = embedded.record(worlds()[0])
    assert (record.width, record.facts.has_depth) == (128, False)


def test_fix_seam_keeps_the_mask_of_a_partial_panorama(scene, tmp_path, data_folder):
    stage.activate(stage.add_place(scene, tmp_path / "part", facts=Facts(covered=(0, 0.25, 1, 0.5))))
    ldm3d.fix_seam(inpaint=False)
    (made,) = library.folders(data_folder)
    assert np.mean(Image.open(made / store.MASK)) == pytest.approx(0.5, abs=0.01)


def test_a_viewpoint_whose_place_is_taken_is_kept_in_the_history(tmp_path, data_folder):
    def take_the_place(task):
        (tmp_path / "out").mkdir(exist_ok=True)
        (tmp_path / "out" / "notes.txt").touch()

    source, settings = stage.save_place(tmp_path / "room"), ViewpointSettings(inpaint=False)
    steps = viewpoints.viewpoint(preferences.machine(), source, (0.5, 0), settings, tmp_path / "out")
    with pytest.raises(UserError, match="kept in"):
        Runner().run(steps, take_the_place)
    (kept,) = library.folders(data_folder)
    assert store.load(kept).facts.prompt == stage.PROMPT
