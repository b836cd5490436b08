"""The status box: a running task's progress, or else what the last one had to say."""

from typing import TYPE_CHECKING, Any

from bpy.types import Context

from .. import lazy
from ..preferences import machine
from ..selection import active_world
from .basics import draw_text, width_of

if TYPE_CHECKING:
    from ...jobs.runner import Task

LINES = 3


def running() -> "list[Task[Any]]":
    return [task for task in lazy.session.runner.tasks if not (task.listening or task.is_over)]


def draw_status(layout: Any, context: Context) -> None:
    """Always `LINES` of text over one row, whose right end only ever cancels or dismisses."""
    box, width = layout.box(), width_of(context)
    if tasks := running():
        draw_task(box, tasks[0], width)
        return
    text, action = _advice(context)
    message = lazy.session.headline() if lazy.session.messages else None
    column = box.column()
    if message and message.is_error:
        column.alert, text, action = True, message.text, "ldm3d.show_messages"
    elif message:
        text = message.text.partition("\n")[0]
    draw_text(column, text, width, lines=LINES)
    row = box.split(factor=0.7, align=True)
    if action:
        row.operator(action, **({"text": "What to Do"} if column.alert else {}))
    else:
        row.label(text="")
    if message:
        row = row.row(align=True)
        row.alignment = "RIGHT"
        row.operator("ldm3d.show_messages", text="", icon="INFO", emboss=False)
        row.operator("ldm3d.clear_messages", text="", icon="X", emboss=False)


def draw_task(layout: Any, task: "Task[Any]", width: float) -> None:
    key, reason = lazy.session.key_of(task), lazy.session.reason_to_wait(task)
    draw_text(layout, f"{reason or task.status}\n{task.title}", width, lines=LINES)
    row = layout.split(factor=0.7, align=True)
    if lazy.session.can_bring_here(task):
        row.operator("ldm3d.bring_here").task = key
    else:
        row.progress(factor=1 if reason else task.status.fraction)
    row.operator("ldm3d.cancel").task = key


def _advice(context: Context) -> tuple[str, str]:
    """The next step, and the operator that takes it, if one is needed."""
    world = active_world(context)
    if world and not lazy.embedded.record(world).facts.has_depth:
        return "This photo has no depth yet, so it is shown on a dome.", "ldm3d.estimate_depth"
    if lazy.setup.missing(machine(), "pano"):
        return "To generate, first get the models. Importing needs none.", "ldm3d.set_up"
    return "Export when you are ready." if world else "Describe a place, and press Generate.", ""
