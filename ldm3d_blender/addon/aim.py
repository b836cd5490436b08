"""The circle in the middle of the 3D view that shows what Repaint and the corrections are aimed at."""

import math
from typing import Any

import bpy
from bpy.types import Context

from . import lazy
from .properties import panel

_SEGMENTS = 96
# Light on dark, to show on any picture: colour and width in pixels.
_STROKES = (((0, 0, 0, 0.5), 4), ((1, 1, 1, 0.9), 1.5))
# The panels that aim and are open, each with the address of its area.
_open: set[tuple[int, str]] = set()
_drawn: set[tuple[int, str]] = set()
_handlers: list[Any] = []


class Aims:
    """For a panel that shows the circle while it is open. Blender draws a header even when it is closed."""

    def draw_header(self, context: Context) -> None:
        _note(context, self, is_open=False)

    def draw_aim(self, layout: Any, context: Context) -> None:
        _note(context, self, is_open=True)
        layout.prop(panel(context).aim, "size", slider=True)


def _note(context: Context, owner: object, is_open: bool) -> None:
    if context.area and not bpy.app.background:
        (_open.add if is_open else _open.discard)((context.area.as_pointer(), type(owner).__name__))
        if _open != _drawn and not bpy.app.timers.is_registered(_redraw):
            bpy.app.timers.register(_redraw)


def _redraw() -> None:
    if _open != _drawn:
        _drawn.clear()
        _drawn.update(_open)
        for window in (window for manager in bpy.data.window_managers for window in manager.windows):
            for area in window.screen.areas:
                area.tag_redraw()


def is_tab_shown(context: Any) -> bool:
    """Whether the 3D view that is being drawn shows our panels, in Object Mode."""
    sidebar = next(region for region in context.area.regions if region.type == "UI")
    is_ours = context.space_data.show_region_ui and sidebar.active_panel_category == "LDM3D"
    return bool(is_ours and context.mode == "OBJECT")


def _draw() -> None:
    context: Any = bpy.context
    if not any(address == context.area.as_pointer() for address, _ in _open):
        return
    if not is_tab_shown(context):
        return
    import gpu
    from gpu_extras.batch import batch_for_shader

    (x, y), (across, up) = lazy.gaze.circle(context.region_data, panel(context).aim.size)
    width, height = context.region.width, context.region.height
    turns = [math.tau * step / _SEGMENTS for step in range(_SEGMENTS + 1)]
    points: Any = [
        ((1 + x + across * math.cos(t)) * width / 2, (1 + y + up * math.sin(t)) * height / 2, 0)
        for t in turns
    ]
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    batch = batch_for_shader(shader, "LINE_STRIP", {"pos": points})
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", (width, height))
    for color, thickness in _STROKES:
        shader.uniform_float("color", color)
        shader.uniform_float("lineWidth", thickness * context.preferences.system.ui_scale)
        batch.draw(shader)
    gpu.state.blend_set("NONE")


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    if bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.unregister(_redraw)
    _open.clear()
