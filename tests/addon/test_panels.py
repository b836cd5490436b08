"""Every panel, drawn into Blender's real layouts in each state that changes what it shows."""

import re
from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
import numpy as np
import pytest

from ldm3d_blender.addon import registration, session
from ldm3d_blender.addon.widgets import activity
from ldm3d_blender.jobs.protocol import Notice
from tests.addon.layouts import Layout
from tests.addon.tasks import finish, start_import
from tests.scene import stage


@pytest.fixture
def draw(capfd):
    def draw_all(only=""):
        texts, manager = [], bpy.context.window_manager
        window = manager.windows[0]
        area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
        panels = [cls for cls in registration._CLASSES if issubclass(cls, bpy.types.Panel)]
        assert sum(hasattr(cls, "bl_parent_id") for cls in panels) == 6
        with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
            for cls in (cls for cls in panels if only in cls.bl_idname):
                methods = {
                    name: getattr(cls, name) for name in dir(cls) if name.startswith(("draw", "_draw"))
                }
                panel = type(cls.__name__, (SimpleNamespace,), methods)()
                panel.layout = Layout(manager.popmenu_begin__internal("").layout, texts)
                panel.draw(bpy.context)
        # Blender only prints a warning for a property or an operator that does not exist.
        printed = "".join(capfd.readouterr())
        assert "not found" not in printed and "unknown operator" not in printed
        return " ".join(texts)

    return draw_all


def test_every_panel_draws_before_during_and_after_a_job(draw, tmp_path):
    assert "To generate, first get" in draw()
    start_import(tmp_path)
    assert "Import Panorama" in draw()
    finish()
    assert "Import, " in draw()
    bpy.ops.ldm3d.rebuild(mesh="layered")
    bpy.ops.ldm3d.light_from_world()
    bpy.ops.ldm3d.paint_mask()
    assert "Select a world" not in draw()


def test_the_panel_shows_only_the_latest_summary_or_error(draw):
    def task(*texts):
        for text in texts:
            yield Notice(text)

    for texts in (["Older."], ["Exported a.glb\nTriangles: 5", "Hid a world."]):
        session.run(task(*texts))
    shown = draw("PT_main")
    assert "Exported a.glb" in shown
    assert not any(text in shown for text in ("Older", "Triangles", "Hid"))
    session.say("It broke. Mend it.", is_error=True)
    session.run(task("Later."))
    assert "It broke. Mend it." in draw("PT_main")


def test_the_status_box_has_as_many_lines_in_every_state(tmp_path):
    def rows():
        activity.draw_status(layout := MagicMock(), context)
        box = layout.box()
        columns = (box.column(), box.column().column())
        return sum(each.label.call_count for each in columns) + box.split.call_count

    context = SimpleNamespace(
        **{name: getattr(bpy.context, name) for name in ("scene", "view_layer", "preferences")},
        region=SimpleNamespace(width=260),
    )
    heights = [rows()]
    start_import(tmp_path)
    heights.append(rows())
    finish()
    heights.append(rows())
    session.say("It broke. " * 40, is_error=True)
    assert [*heights, rows()] == [activity.LINES + 1] * 4


def test_upscale_offers_the_sizes_that_a_world_can_reach(draw, scene, tmp_path):
    color = np.zeros((800, 1600, 3), np.uint8)
    stage.add_place(scene, tmp_path / "room", color=color)
    assert re.findall(r"Upscale to (\dK)", draw("PT_world")) == ["2K", "4K", "8K"]
    scene.ldm3d_derived.upscaler = "ldm3d"
    assert re.findall(r"Upscale to (\dK)", draw("PT_world")) == ["2K", "4K"]


@pytest.mark.parametrize(
    ("device", "has_sr", "wanted"), [("cpu", 1, "fast"), ("cuda", 0, "fast"), ("cuda", 1, "ldm3d")]
)
def test_the_panels_upscaler_suits_the_machine_until_one_is_picked(enabled, scene, device, has_sr, wanted):
    enabled.device, enabled.sr_folder, enabled.fast_file = device, "mine" * has_sr, "mine.pth"
    assert scene.ldm3d_derived.upscaler == wanted
    scene.ldm3d.upscale.upscaler = "ldm3d"
    assert scene.ldm3d_derived.upscaler == "ldm3d"
    enabled.device, enabled.sr_folder, enabled.fast_file = "auto", "", ""
