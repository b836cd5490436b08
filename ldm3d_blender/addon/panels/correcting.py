"""The sub-panel that corrects the selected world's shape."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from ..aim import Aims
from .world import WorldPanel


class Correct(Aims, WorldPanel):
    bl_idname = "LDM3D_PT_correct"
    bl_label = "Correct"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        row = layout.row(align=True)
        row.operator("ldm3d.fit_room")
        row.operator("ldm3d.use_as_guide")
        is_painting = bool(context.scene and lazy.masks.is_painting(context.scene))
        column = layout.column(align=True)
        if is_painting:
            column.operator("ldm3d.stop_painting", icon="X")
        else:
            self.draw_aim(row := column.row(align=True), context)
            row.operator("ldm3d.paint_mask", text="", icon="BRUSH_DATA")
        for name in ("flatten", "set_distance", "make_sky"):
            column.operator(f"ldm3d.{name}").use_mask = is_painting
        layout.operator("ldm3d.scale_from_length", icon="DRIVER_DISTANCE")
        _draw_corrections(layout, world)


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


CLASSES = (Correct,)
