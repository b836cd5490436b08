"""Small pieces that several panels and dialogs draw."""

import textwrap
from typing import Any

from bpy.types import Context

from ..properties import panel

# At an interface scale of 1, in pixels.
LETTER_WIDTH, MARGINS, ICON_WIDTH = 6.0, 30, 22
TAB_WIDTH = 25
# An icon of scale 1 is this many pixels wide.
ICON_UNIT = 20


def width_of(context: Context) -> float:
    """The room in this region, in unscaled pixels."""
    assert context.region and context.preferences
    return context.region.width / (context.preferences.system.ui_scale or 1) - TAB_WIDTH


def draw_text(layout: Any, text: str, width: float, icon: str = "NONE", lines: int = 0) -> None:
    """Labels do not wrap by themselves. With `lines`, the text is cut or padded to that many."""
    letters = max(int((width - MARGINS - ICON_WIDTH * (icon != "NONE")) / LETTER_WIDTH), 10)
    column = layout.column(align=True)
    column.scale_y = 0.8
    wrapped = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, letters)]
    if 0 < lines < len(wrapped):
        wrapped[lines - 1 :] = [wrapped[lines - 1][: letters - 1] + "…"]
    for line in wrapped + [""] * (lines - len(wrapped)):
        column.label(text=line, icon=icon, translate=False)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def section(layout: Any, title: str, is_open: bool = False) -> Any:
    """A part of a panel that folds away. Returns its layout, or None while it is folded."""
    header, body = layout.panel(f"LDM3D_{title}", default_closed=not is_open)
    header.label(text=title)
    return body


def draw_properties(layout: Any, group: Any, *names: str) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(group, name)


def draw_export_settings(layout: Any, context: Context) -> None:
    draw_properties(layout, panel(context).export, "target")
    draw_properties(layout, panel(context).mesh, "mesh")
    column = layout.column(align=True)
    for name in ("contact_shadows", "include_prompt", "collision", "selected_only", "check"):
        column.prop(panel(context).export, name)


def draw_picture(layout: Any, icon: int, width: float) -> None:
    """Icons are square, and fit a picture inside."""
    layout.template_icon(icon, scale=min(width - 30, 320) / ICON_UNIT)
