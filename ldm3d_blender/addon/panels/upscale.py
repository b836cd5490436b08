"""The sub-panel that upscales."""

from contextlib import suppress
from typing import Any

from bpy.types import Context

from ...errors import UserError
from ...settings import UpscaleSettings
from .. import lazy
from ..properties import panel, values
from ..selection import active_world
from ..widgets.basics import draw_properties
from ..widgets.upscalers import draw_upscalers
from .main import SubPanel


class Upscale(SubPanel):
    bl_idname = "LDM3D_PT_upscale"
    bl_label = "Upscale"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        upscale, world = panel(context).upscale, active_world(context)
        width = height = 0
        if world:
            record = lazy.embedded.record(world)
            # ×8 is refused for LDM3D-SR when the button is pressed, not while drawing.
            with suppress(UserError):
                settings = UpscaleSettings.from_values(values(upscale, UpscaleSettings))
                width, height = settings.start_size(record.width, record.height, record.facts.upscaler)
        width, height = width * int(upscale.scale), height * int(upscale.scale)
        draw_upscalers(layout, upscale, width * height)
        column = layout.column(align=True)
        text = "Upscale" if not width else f"Upscale World to {width} px"
        if world and width and width <= record.width:
            text = f"Redraw World at {width} px"
        column.operator("ldm3d.upscale", text=text, icon="WORLD")
        column.operator("ldm3d.upscale_textures", icon="TEXTURE")
        sampling = ("quality", "seed", "guidance", "steps") if upscale.upscaler == "ldm3d" else ()
        draw_properties(layout, upscale, *sampling, "wrap", "max_size")


CLASSES = (Upscale,)
