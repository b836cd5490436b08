"""The sub-panel that upscales."""

from typing import Any

from bpy.types import Context

from .. import lazy
from ..properties import panel
from ..selection import active_world
from ..widgets.basics import draw_properties
from .main import SubPanel


class Upscale(SubPanel):
    bl_idname = "LDM3D_PT_upscale"
    bl_label = "Upscale"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        upscale, world = panel(context).upscale, active_world(context)
        layout.row().prop(upscale, "scale", expand=True)
        column = layout.column(align=True)
        width = f" World to {lazy.embedded.record(world).width * int(upscale.scale)} px" if world else ""
        column.operator("ldm3d.upscale", text=f"Upscale{width}", icon="WORLD")
        column.operator("ldm3d.upscale_textures", icon="TEXTURE")
        draw_properties(layout, upscale, "quality", "seed", "guidance", "steps", "wrap", "max_size")


CLASSES = (Upscale,)
