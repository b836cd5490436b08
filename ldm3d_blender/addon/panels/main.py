"""The top of the tab: the prompt, the big button, and whatever needs attention."""

from typing import Any

from bpy.types import Context, Panel

from ...catalog import DEFAULT_MODELS
from .. import lazy
from ..operators.importing import ImportPanorama
from ..preferences import machine
from ..properties import panel
from ..selection import active_world
from ..widgets.activity import draw_activity
from ..widgets.basics import draw_properties, draw_text, width_of
from ..widgets.downloads import draw_downloads


class InTab(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "LDM3D"


class Main(InTab):
    bl_idname = "LDM3D_PT_main"
    bl_label = "360 Environment"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.prop(panel(context).generate, "prompt", text="", placeholder="Describe a place")
        big = layout.row()
        big.scale_y = 1.8
        big.operator("ldm3d.generate", icon="WORLD")
        if lazy.setup.missing(machine(), "pano") and not _is_setting_up():
            _draw_set_up(layout.box(), context)
        column = layout.column(align=True)
        column.operator("ldm3d.load_example", icon="IMAGE_DATA")
        row = column.row(align=True)
        row.operator("ldm3d.import_panorama", icon="FILE_FOLDER")
        if ImportPanorama.last:
            row.operator("ldm3d.import_panorama", text="", icon="PREFERENCES").adjust = True
        draw_activity(layout, context)
        if world := active_world(context):
            if not lazy.embedded.record(world).facts.has_depth:
                layout.operator("ldm3d.estimate_depth", icon="OUTLINER_OB_POINTCLOUD")
            column = layout.column(align=True)
            column.operator("ldm3d.look_from_eye", icon="HIDE_OFF")
            column.operator("ldm3d.export", icon="EXPORT")


class SubPanel(InTab):
    bl_parent_id = Main.bl_idname
    bl_options = {"DEFAULT_CLOSED"}


class Settings(SubPanel):
    bl_idname = "LDM3D_PT_settings"
    bl_label = "Settings"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        generate = panel(context).generate
        layout.row().prop(generate, "quality", expand=True)
        layout.row().prop(panel(context).size, "resolution", expand=True)
        if panel(context).size.resolution != "1k":
            layout.row().prop(panel(context).size, "upscaler", expand=True)
        draw_properties(layout, generate, "negative_prompt", "seed", "guidance", "steps", "seamless")
        draw_text(layout, lazy.setup.device_note(machine()), width_of(context))
        row = layout.row()
        row.enabled = lazy.session.runner.is_engine_warm and not lazy.session.runner.is_engine_busy
        row.operator("ldm3d.release_model", icon="MEMORY")


def _is_setting_up() -> bool:
    return lazy.session.runner.is_installing or lazy.session.runner.is_engine_busy


def _draw_set_up(layout: Any, context: Context) -> None:
    draw_text(layout, "To generate, first get:", width_of(context))
    can_start = draw_downloads(layout, machine(), DEFAULT_MODELS, width_of(context))
    row = layout.row()
    row.enabled = can_start
    row.operator("ldm3d.set_up")


CLASSES = (Main, Settings)
