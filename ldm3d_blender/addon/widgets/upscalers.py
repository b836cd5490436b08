"""The choice of scale and upscaler, with the time that each would take."""

from contextlib import suppress
from typing import Any

from ...errors import UserError
from ...settings import UpscaleSettings
from ...settings.generating import UPSCALERS
from ..preferences import machine
from ..properties import values


def draw_upscalers(layout: Any, group: Any, pixels: int) -> None:
    """`group` holds the upscale settings. `pixels` is the result's size, or 0 if that is unknown."""
    from ...jobs import upscale_times

    layout.row().prop(group, "scale", expand=True)
    column = layout.column(align=True)
    for name, (text, _) in UPSCALERS.items():
        # A choice that these settings rule out gets no time.
        with suppress(UserError):
            settings = UpscaleSettings.from_values(values(group, UpscaleSettings) | {"upscaler": name})
            text += f": {upscale_times.expected(machine().data_path, settings, pixels)}" if pixels else ""
        column.prop_enum(group, "upscaler", name, text=text)
