"""The sub-panel for the selected world's size, mesh, shape and resolution."""

from contextlib import suppress
from typing import Any

from bpy.types import Context, Object

from ...errors import UserError
from ...settings.upscaling import SIDES, UpscaleSettings
from .. import lazy
from ..derived import derived
from ..preferences import machine
from ..properties import panel, values
from ..widgets.basics import draw_picture, draw_properties, draw_text, section, width_of
from .main import WorldPanel


class World(WorldPanel):
    bl_idname = "LDM3D_PT_world"
    bl_label = "World"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        draw_text(layout, f"{world.name}\n{describe(lazy.embedded.record(world))}", width_of(context))
        column = layout.column(align=True)
        for label, data, path in lazy.modifier.controls(world):
            if label == lazy.modifier.FAR_DISTANCE:
                column.prop(derived(context), "far_distance")
            else:
                column.prop(data, path, text=label)
        layout.operator("ldm3d.scale_from_length", icon="DRIVER_DISTANCE")
        for title, draw in (("Mesh", _draw_mesh), ("Shape", _draw_shape), ("Upscale", _draw_upscale)):
            if body := section(layout, title):
                draw(body, context, world)


def describe(record: Any) -> str:
    seed = record.origin.settings.get("seed")
    made = f"{record.origin.operation.replace('_', ' ').title()}, {record.width}×{record.height}"
    return made if seed is None else f"{made}, seed {seed}"


def _draw_mesh(layout: Any, context: Context, world: Object) -> None:
    row, form = layout.row(align=True), lazy.lifecycle.mesh_settings(world).mesh
    for each in ("sphere", "layered"):
        row.operator("ldm3d.rebuild", text=each.title(), depress=each == form).mesh = each
    draw_properties(layout, panel(context).mesh, "triangles")
    draw_properties(layout, derived(context), "head_travel")
    layout.operator("ldm3d.rebuild", icon="FILE_REFRESH")


def _draw_shape(layout: Any, context: Context, world: Object) -> None:
    row = layout.row(align=True)
    row.operator("ldm3d.fit_room")
    row.prop(panel(context).room, "square_corners", toggle=True)
    layout.operator("ldm3d.use_as_guide")
    _draw_corrections(layout, world)
    row, place = layout.row(align=True), lazy.embedded.place(world)
    for each in ("auto", "indoor", "outdoor"):
        row.operator("ldm3d.solve_shape", text=each.title(), depress=each == place).place = each
    row = layout.row(align=True)
    row.operator("ldm3d.solve_shape")
    row.operator("ldm3d.estimate_depth")
    layout.operator("ldm3d.find_objects")
    if depth := lazy.embedded.depth_view(world):
        draw_picture(layout, lazy.icons.icon_of(depth), width_of(context))


def _draw_corrections(layout: Any, world: Object) -> None:
    guides, regions = lazy.objects.guides_of(world), lazy.corrections.regions_of(world)
    if not (guides or regions):
        return
    column = layout.box().column(align=True)

    def entry(text: str, icon: str) -> Any:
        row = column.row()
        row.label(text=text, icon=icon, translate=False)
        return row.operator("ldm3d.remove_correction", text="", icon="X", emboss=False)

    for guide in guides:
        entry(guide.name, "SHADING_WIRE").guide = guide.name
    for index, region in enumerate(regions):
        entry(
            lazy.correcting.REGION_NAMES[region.kind], "MOD_MASK" if region.mask else "MESH_CIRCLE"
        ).index = index
    if guides:
        layout.operator("ldm3d.follow_guides", icon="FILE_REFRESH")


def _draw_upscale(layout: Any, context: Context, world: Object) -> None:
    """A button for each size that this world can reach, with the time that it would take."""
    from ...jobs import upscale_times

    upscale, upscaler, record = panel(context).upscale, derived(context).upscaler, lazy.embedded.record(world)
    layout.row().prop(derived(context), "upscaler", expand=True)
    if upscaler == "ldm3d":
        draw_properties(layout, upscale, "quality", "seed", "guidance", "steps")
    column, is_full = layout.column(align=True), True
    for size, side in SIDES.items():
        with suppress(UserError):
            chosen = values(upscale, UpscaleSettings) | {"upscaler": upscaler, "size": size}
            settings, _, (width, height) = UpscaleSettings.from_values(chosen).plan(
                record.width, record.height, record.facts.upscaler
            )
            time = upscale_times.expected(machine().data_path, settings, width * height)
            verb = "Upscale to" if side > record.width else "Redraw at"
            column.operator("ldm3d.upscale", text=f"{verb} {size.upper()}: {time}").size = size
            is_full = False
    if is_full:
        draw_text(column, "This world is as large as that upscaler makes it.", width_of(context))


CLASSES = (World,)
