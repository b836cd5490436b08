"""The sub-panel that shapes the selected world."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from ..lengths import lengths
from ..properties import panel
from ..selection import active_world
from ..widgets.basics import draw_picture, draw_properties, draw_text, width_of
from .main import SubPanel


class WorldPanel(SubPanel):
    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        if world := active_world(context):
            self.draw_world(self.layout, context, world)
        else:
            draw_text(self.layout, "Select a world, or make one first.", width_of(context))


class World(WorldPanel):
    bl_idname = "LDM3D_PT_world"
    bl_label = "World"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        draw_text(layout, f"{world.name}\n{describe(lazy.embedded.record(world))}", width_of(context))
        column = layout.column(align=True)
        for label, data, path in lazy.modifier.controls(world):
            if label == lazy.modifier.FAR_DISTANCE:
                column.prop(lengths(context), "far_distance")
            else:
                column.prop(data, path, text=label)
        row, form = layout.row(align=True), lazy.lifecycle.mesh_settings(world).mesh
        for each in ("sphere", "layered"):
            row.operator("ldm3d.rebuild", text=each.title(), depress=each == form).mesh = each
        draw_properties(layout, panel(context).mesh, "triangles")
        draw_properties(layout, lengths(context), "head_travel")
        layout.operator("ldm3d.rebuild", icon="FILE_REFRESH")
        header, body = layout.panel("LDM3D_depth_view", default_closed=True)
        header.label(text="Shape")
        if body:
            if depth := lazy.embedded.depth_view(world):
                draw_picture(body, lazy.icons.icon_of(depth), width_of(context))
            row, place = body.row(align=True), lazy.embedded.place(world)
            for each in ("auto", "indoor", "outdoor"):
                row.operator("ldm3d.solve_shape", text=each.title(), depress=each == place).place = each
            body.operator("ldm3d.solve_shape", icon="FILE_REFRESH")
            body.operator("ldm3d.estimate_depth")


def describe(record: Any) -> str:
    seed = record.origin.settings.get("seed")
    return f"{record.origin.operation.replace('_', ' ').title()}, {record.width}×{record.height}" + (
        "" if seed is None else f", seed {seed}"
    )


CLASSES = (World,)
