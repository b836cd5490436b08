"""The settings for upscaling textures, with the time that each upscaler would take."""

from contextlib import suppress
from typing import Any

from bpy.types import Context

from ...errors import UserError
from ...settings import UpscaleSettings
from ...settings.generating import UPSCALERS
from ..derived import derived
from ..preferences import machine
from ..properties import panel, values
from .basics import draw_properties


def draw_upscalers(layout: Any, context: Context, pixels: int) -> None:
    """`pixels` is the result's size, or 0 if that is unknown."""
    from ...jobs import upscale_times

    group = panel(context).upscale
    layout.row().prop(group, "scale", expand=True)
    column = layout.column(align=True)
    for name, (text, _) in UPSCALERS.items():
        # A choice that these settings rule out gets no time.
        with suppress(UserError):
            settings = UpscaleSettings.from_values(values(group, UpscaleSettings) | {"upscaler": name})
            text += f": {upscale_times.expected(machine().data_path, settings, pixels)}" if pixels else ""
        column.prop_enum(derived(context), "upscaler", name, text=text)
    sampling = ("quality", "seed", "guidance", "steps") if derived(context).upscaler == "ldm3d" else ()
    draw_properties(layout, group, *sampling, "wrap", "max_size")
