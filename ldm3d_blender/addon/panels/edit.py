"""The sub-panel that changes what the selected world shows: in a region, all over, or by a repair."""

from typing import Any

from bpy.types import Context, Object

from ...edits import ONE_CLICK
from .. import lazy
from ..aim import Aims
from ..operators.objects import is_clicking
from ..properties import panel
from ..widgets.basics import section
from .main import WorldPanel


class Edit(Aims, WorldPanel):
    bl_idname = "LDM3D_PT_edit"
    bl_label = "Edit"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        is_painting = bool(context.scene and lazy.masks.is_painting(context.scene))
        has_selection = not is_painting and bool(lazy.selected_region.as_text(world))
        way = "paint" if is_painting else "click" if has_selection or is_clicking(context) else "circle"
        row = layout.row(align=True)
        row.operator("ldm3d.click_objects", text="Click", depress=way == "click")
        row.operator("ldm3d.stop_painting", text="Circle", depress=way == "circle")
        row.operator("ldm3d.paint_mask", text="Paint", depress=way == "paint")
        if way == "circle":
            self.draw_aim(layout, context)
        if way != "click" or has_selection:
            _draw_tools(layout, context, is_painting)
        if way == "circle" and lazy.masks.mask_image(world):
            layout.operator("ldm3d.repaint", text="Repaint the Last Mask").use_mask = True
        if body := section(layout, "Remix and Repairs"):
            _draw_whole(body, context)


def _draw_tools(layout: Any, context: Context, use_mask: bool) -> None:
    for names in (("remove_object", "lift_out"), ("flatten", "set_distance", "make_sky")):
        row = layout.row(align=True)
        for name in names:
            row.operator(f"ldm3d.{name}").use_mask = use_mask
    repaint, column = panel(context).repaint, layout.column(align=True)
    column.prop(repaint, "prompt", text="", placeholder="What should be there")
    column.prop(repaint, "strength", slider=True)
    column.prop(repaint, "feather")
    column.operator("ldm3d.repaint").use_mask = use_mask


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
