"""The sub-panels that change the selected world with a prompt."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from ..aim import Aims
from ..properties import panel
from .world import WorldPanel


class Remix(WorldPanel):
    bl_idname = "LDM3D_PT_remix"
    bl_label = "Remix"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        layout.prop(panel(context).remix, "prompt", text="", placeholder="What it should become")
        layout.prop(panel(context).remix, "strength", slider=True)
        layout.prop(panel(context).remix, "keep_shape")
        layout.operator("ldm3d.remix")


class Repaint(Aims, WorldPanel):
    bl_idname = "LDM3D_PT_repaint"
    bl_label = "Repaint"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        row = layout.row(align=True)
        for repair in ("seam", "floor", "sky"):
            row.operator(f"ldm3d.fix_{repair}")
        repaint = panel(context).repaint
        layout.prop(repaint, "prompt", text="", placeholder="What should be there")
        column = layout.column(align=True)
        column.prop(repaint, "strength", slider=True)
        column.prop(repaint, "feather")
        column = layout.column(align=True)
        if context.scene and lazy.masks.is_painting(context.scene):
            column.operator("ldm3d.repaint", text="Repaint the Mask", icon="MOD_MASK").use_mask = True
            column.operator("ldm3d.stop_painting", icon="X")
            return
        self.draw_aim(column, context)
        column.operator("ldm3d.repaint", text="Repaint the Circle", icon="MESH_CIRCLE")
        column.operator("ldm3d.paint_mask", icon="BRUSH_DATA")
        if lazy.masks.mask_image(world):
            column.operator("ldm3d.repaint", text="Repaint the Last Mask", icon="MOD_MASK").use_mask = True


CLASSES = (
    Remix,
    Repaint,
)
