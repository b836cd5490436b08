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
        _draw_headline(layout.box(), width)


def _draw_headline(layout: Any, width: float) -> None:
    """An error is shown whole, as it ends with its remedy."""
    message, row = lazy.session.headline(), layout.row()
    text, buttons = row.column(), row.row(align=True)
    text.alert = message.is_error
    if message.is_error:
        draw_text(text, message.text, width - 2 * ICON_UNIT, "ERROR")
        layout.operator("ldm3d.copy_report", icon="COPYDOWN")
    else:
        draw_text(text, message.text.partition("\n")[0], width - 2 * ICON_UNIT, most_lines=2)
    buttons.operator("ldm3d.show_messages", text="", icon="INFO", emboss=False)
    buttons.operator("ldm3d.clear_messages", text="", icon="X", emboss=False)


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
