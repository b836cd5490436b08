"""Every panel, drawn into Blender's real layouts in each state that changes what it shows."""

from types import SimpleNamespace

import bpy
import pytest

from ldm3d_blender.addon import registration, session
from ldm3d_blender.jobs.protocol import Notice
from tests.addon.test_session import finish, start_import


class Layout:
    """A menu's layout is the only real one that a Blender with no window has. It cannot fold."""

    def __init__(self, real, texts):
        vars(self).update(real=real, texts=texts)

    def __setattr__(self, name, value):
        setattr(self.real, name, value)

    def __getattr__(self, name):
        def call(*arguments, **options):
            if name == "label":
                self.texts.append(options["text"])
            result = getattr(self.real, name)(*arguments, **options)
            assert name != "operator" or result is not None, arguments
            return Layout(result, self.texts) if isinstance(result, bpy.types.UILayout) else result

        return call

    def panel(self, name, default_closed=False):
        return self.row(), self.column()

    def __bool__(self):
        return True


@pytest.fixture
def draw(capfd):
    def draw_all(only=""):
        texts, manager = [], bpy.context.window_manager
        window = manager.windows[0]
        area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
        panels = [cls for cls in registration._CLASSES if issubclass(cls, bpy.types.Panel)]
        assert len(panels) >= 10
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
