"""What the operators share that wait for a click in the 3D view."""

from typing import Any

from bpy.types import Context, Event

from .base import Outcome


def is_click(event: Event) -> bool:
    """With Alt, the left button orbits the view."""
    return (event.type, event.value) == ("LEFTMOUSE", "PRESS") and not event.alt


class PicksPoints:
    """Shows a crosshair and a hint in the header, until `cancel`."""

    def start_picking(self, context: Context, hint: str) -> Outcome:
        ui: Any = context
        ui.window_manager.modal_handler_add(self)
        ui.window.cursor_modal_set("CROSSHAIR")
        ui.area.header_text_set(hint)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if context.window and context.area:
            context.window.cursor_modal_restore()
            context.area.header_text_set(None)
