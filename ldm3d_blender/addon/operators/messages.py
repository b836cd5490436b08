"""The whole of what recent tasks had to say."""

from typing import Any

from bpy.types import Context, Event, Operator

from .. import lazy
from ..widgets.basics import draw_text
from .base import Outcome

WIDTH = 480


class ShowMessages(Operator):
    """Show the latest reports in full"""

    bl_idname = "ldm3d.show_messages"
    bl_label = "Details"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> Outcome:
        manager: Any = context.window_manager
        outcome: Outcome = manager.invoke_popup(self, width=WIDTH)
        return outcome

    def draw(self, context: Context) -> None:
        for message in lazy.session.messages:
            draw_text(self.layout, message.text, WIDTH, "ERROR" if message.is_error else "NONE")
        if self.layout and any(message.is_error for message in lazy.session.messages):
            self.layout.operator("ldm3d.copy_report", icon="COPYDOWN")

    def execute(self, context: Context) -> Outcome:
        return {"FINISHED"}


CLASSES = (ShowMessages,)
