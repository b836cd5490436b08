"""The top of the tab. It is equally tall in every state, so no button moves under the pointer."""

from typing import Any

from bpy.types import Context, Object, Panel

from .. import lazy
from ..operators.importing import ImportPanorama
from ..properties import panel
from ..selection import active_world
from ..widgets.activity import draw_status, draw_task, running
from ..widgets.basics import draw_picture, draw_text, width_of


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
        column = layout.column(align=True)
        big = column.row(align=True)
        big.scale_y = 1.8
        big.operator("ldm3d.generate", icon="WORLD")
        column.operator("ldm3d.generate_from_scene", text="From My Scene", icon="SCENE_DATA")
        row = layout.split(align=True)
        row.operator("ldm3d.load_example")
        row = row.row(align=True)
        row.operator("ldm3d.import_panorama", text="Import")
        if ImportPanorama.last:
            row.operator("ldm3d.import_panorama", text="", icon="PREFERENCES").adjust = True
        row = layout.split(align=True)
        row.enabled = bool(context.scene and lazy.state.worlds(context.scene))
        row.operator("ldm3d.look_from_eye")
        row.operator("ldm3d.export")
        draw_status(layout, context)


class Running(InTab):
    """What would make the status box taller. It comes last, where it moves nothing."""

    bl_idname = "LDM3D_PT_running"
    bl_label = "Running"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return any(task.preview or index for index, task in enumerate(running()))

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        for index, task in enumerate(running()):
            if index:
                draw_task(layout.box(), task, width_of(context))
            if task.preview:
                draw_picture(layout, lazy.icons.icon(task.preview), width_of(context))


class SubPanel(InTab):
    bl_parent_id = Main.bl_idname
    bl_options = {"DEFAULT_CLOSED"}


class WorldPanel(SubPanel):
    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        if world := active_world(context):
            self.draw_world(self.layout, context, world)
        else:
            draw_text(self.layout, "Select a world, or make one first.", width_of(context))


CLASSES = (Main, Running)
