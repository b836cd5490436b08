"""The sub-panel that changes what the selected world shows: in a region, all over, or by a repair."""

from typing import Any

from bpy.types import Context, Object

from ...edits import ONE_CLICK
from .. import lazy
from ..aim import Aims
from ..properties import panel
from ..widgets.basics import section
from .main import WorldPanel


class Edit(Aims, WorldPanel):
    bl_idname = "LDM3D_PT_edit"
    bl_label = "Edit"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        is_painting = bool(context.scene and lazy.masks.is_painting(context.scene))
        if is_painting:
            layout.operator("ldm3d.stop_painting", icon="X")
        else:
            self.draw_aim(column := layout.column(align=True), context)
            column.operator("ldm3d.paint_mask", icon="BRUSH_DATA")
        repaint, column = panel(context).repaint, layout.column(align=True)
        column.prop(repaint, "prompt", text="", placeholder="What should be there")
        column.prop(repaint, "strength", slider=True)
        column.prop(repaint, "feather")
        column.operator("ldm3d.repaint").use_mask = is_painting
        if not is_painting and lazy.masks.mask_image(world):
            column.operator("ldm3d.repaint", text="Repaint the Last Mask").use_mask = True
        column = layout.column(align=True)
        for name in ("flatten", "set_distance", "make_sky"):
            column.operator(f"ldm3d.{name}").use_mask = is_painting
        if body := section(layout, "Remix and Repairs"):
            _draw_whole(body, context)


def _draw_whole(layout: Any, context: Context) -> None:
    remix, column = panel(context).remix, layout.column(align=True)
    column.prop(remix, "prompt", text="", placeholder="What it should become")
    column.prop(remix, "strength", slider=True)
    column.prop(remix, "keep_shape")
    column.operator("ldm3d.remix")
    row = layout.row(align=True)
    for edit in ONE_CLICK:
        row.operator(f"ldm3d.{edit.name}")


CLASSES = (Edit,)
