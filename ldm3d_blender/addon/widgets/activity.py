"""Running tasks with their progress, and what finished ones had to say."""

from typing import TYPE_CHECKING, Any

from bpy.types import Context

from .. import lazy
from .basics import ICON_UNIT, draw_picture, draw_text, width_of

if TYPE_CHECKING:
    from ...jobs.runner import Task


def draw_activity(layout: Any, context: Context) -> None:
    session, width = lazy.session, width_of(context)
    for task in session.runner.tasks:
        if not (task.listening or task.is_over):
            _draw_task(layout.box(), task, width)
    if session.messages:
        row = layout.box().row()
        column = row.column()
        for message in session.messages:
            lines = column.column()
            lines.alert = message.is_error
            draw_text(lines, message.text, width - ICON_UNIT, "ERROR" if message.is_error else "NONE")
        row.operator("ldm3d.clear_messages", text="", icon="X", emboss=False)


def _draw_task(layout: Any, task: "Task[Any]", width: float) -> None:
    key = lazy.session.key_of(task)
    row = layout.split(factor=0.7)
    row.label(text=task.title, translate=False)
    row.operator("ldm3d.cancel").task = key
    if reason := lazy.session.reason_to_wait(task):
        draw_text(layout, reason, width)
        if lazy.session.can_bring_here(task):
            layout.operator("ldm3d.bring_here").task = key
        return
    layout.progress(factor=task.status.fraction, text=str(task.status))
    if task.preview:
        draw_picture(layout, lazy.icons.icon(task.preview), width)
