"""The Fast upscaler and whole texture sets, through the operators."""

import json
from unittest.mock import Mock

import bpy
import numpy as np
import pytest

from ldm3d_blender.addon import session
from ldm3d_blender.addon.operators.upscaling import _draw_choice
from ldm3d_blender.addon.widgets.upscalers import draw_upscalers
from ldm3d_blender.jobs.runner import ApplyStep
from ldm3d_blender.scene.textures.pairs import pairs_of_objects
from ldm3d_blender.scene.textures.texture_images import read_pixels
from ldm3d_blender.scene.world import embedded
from ldm3d_blender.settings import UpscaleSettings
from tests.addon.layouts import Layout
from tests.addon.tasks import advance_until, finish, worlds
from tests.scene.stage import add_place
from tests.scene.textures.materials import blank, wearing, wire
from tests.waiting import wait_until

ldm3d = bpy.ops.ldm3d


def said():
    return " ".join(message.text for message in session.messages)


def test_a_world_of_any_width_reaches_a_named_size(scene, fast, tmp_path):
    add_place(scene, tmp_path / "odd", color=np.full((350, 700, 3), 90, np.uint8))
    ldm3d.upscale(size="2k")
    record = embedded.record(worlds()[0])
    assert (record.width, record.height) == (2048, 1024)
    with pytest.raises(RuntimeError, match="2048 pixels across already"):
        ldm3d.upscale(size="2k")


def test_the_world_comes_at_1k_and_then_at_4k(scene, models, fast):
    ldm3d.generate(prompt="a hall", seed=5, in_background=True)
    (world,) = advance_until(worlds)
    assert embedded.record(world).width == 1024
    finish()
    record = embedded.record(world)
    assert (record.width, record.origin.model, record.origin.settings["seed"]) == (4096, "tiny", 5)
    assert worlds() == [world]
    ldm3d.history_reuse(entry=embedded.panorama_name(world))
    assert (scene.ldm3d.generate.prompt, scene.ldm3d.generate.seed) == ("a hall", 5)


def test_the_1k_world_stands_if_the_fast_upscaler_fails(enabled, models, fast, tmp_path):
    (tmp_path / "bad.pth").write_text("not weights")
    enabled.fast_file = str(tmp_path / "bad.pth")
    assert ldm3d.generate(prompt="a hall") == {"FINISHED"}
    assert [embedded.record(world).width for world in worlds()] == [1024]
    assert "stays at 1K" in said()
    assert "bad.pth" in said()


def test_a_materials_whole_set_is_upscaled_and_what_is_skipped_is_named(fast):
    obj, normal, tiles = wearing(blank("wood")), blank("normal", is_data=True), blank("tiles", is_data=True)
    normal.pixels[:] = [0.8, 0.5, 0.9, 1, 0.2, 0.5, 0.9, 1] * 12
    tiles.source = "TILED"
    nodes = [
        wire(obj, normal, "ShaderNodeNormalMap", "Color", "Shader", "Normal"),
        wire(obj, blank("rough", is_data=True), "ShaderNodeInvert", "Color", "Shader", "Roughness"),
        wire(obj, tiles, "ShaderNodeInvert", "Color", "Shader", "Metallic"),
    ]
    ldm3d.upscale_textures()
    assert [node.image.name for node in nodes] == ["normal upscaled", "rough upscaled", "tiles"]
    assert nodes[0].image.size[:] == bpy.data.images["wood upscaled"].size[:] == (24, 16)
    assert nodes[0].image.colorspace_settings.is_data
    assert np.linalg.norm(2 * read_pixels(nodes[0].image) - 1, axis=-1) == pytest.approx(1, abs=0.01)
    assert "tiles is a set of UDIM tiles" in said()


@pytest.mark.parametrize("cancels_again", [False, True])
def test_cancelling_a_batch_applies_or_names_the_finished_textures(fast, data_folder, cancels_again):
    for obj in [wearing(blank(name)) for name in ("oak", "ash")]:
        obj.select_set(True)
    ldm3d.upscale_textures(in_background=True)
    (task,) = session.runner.tasks
    first = task.waiting_for

    def is_past_the_first():
        session.runner.tick()
        return task.waiting_for is not first

    wait_until(is_past_the_first)
    task.cancel()
    wait_until(lambda: session.runner.tick() or isinstance(task.waiting_for, ApplyStep))
    if cancels_again:
        task.cancel()
        assert str(first.outputs[0]) in task.notices[-1]
        assert (first.outputs[0] / "color.png").is_file()
    else:
        finish()
        assert "oak upscaled" in bpy.data.images
        assert not list(data_folder.glob("textures/[!.]*"))


def test_the_dialog_shows_sizes_times_and_what_it_skips(scene):
    obj = wearing(blank("wood"))
    wire(obj, bpy.data.images.new("rough", 40, 40), "ShaderNodeInvert", "Color", "Shader", "Roughness")
    wire(obj, bpy.data.images.new("height", 8, 8), "ShaderNodeBump", "Height", "Shader", "Normal")
    manager, texts = bpy.context.window_manager, []
    choice = manager.operator_properties_last("ldm3d.upscale_textures").choices.add()
    choice.name, choice.use, choice.depth = "wood", True, "height"
    choice.pair = json.dumps(pairs_of_objects([obj])[0].names())
    window = manager.windows[0]
    with bpy.context.temp_override(window=window, area=window.screen.areas[0]):
        layout = Layout(manager.popmenu_begin__internal("").layout, texts)
        assert _draw_choice(layout, choice, UpscaleSettings(max_size=100)) == 24 * 16
        draw_upscalers(layout, bpy.context, 4096 * 2048)
    shown = " ".join(texts)
    assert "wood 6×4 → 24×16 height 8×8 → 24×16 Skipped: rough" in shown
    draw_upscalers(recorder := Mock(), bpy.context, 4096 * 2048)
    buttons = [call.kwargs["text"] for call in recorder.column().prop_enum.call_args_list]
    assert buttons == ["Fast: 4 s on a CPU", "LDM3D-SR: 39 min on a CPU"]
