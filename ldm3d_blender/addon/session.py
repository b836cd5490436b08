"""Tasks that run while the artist works: a timer advances them, and applies results when it is safe."""

import sys
import time
from dataclasses import dataclass
from typing import Any, TypeVar

import bpy

from ..api import setup
from ..errors import UserError
from ..jobs.runner import ApplyStep, Runner, Steps, Task
from ..scene.blender.context import windows
from ..scene.world.destination import Destination
from . import icons
from .preferences import machine, preferences

T = TypeVar("T")

TICK_SECONDS = 0.05
MESSAGES_KEPT = 12
# An undo step pushed in the middle of one of these would spoil the artist's own.
_STROKES = ("TRANSFORM_OT", "PAINT_OT", "SCULPT_OT", "MESH_OT", "GIZMOGROUP_OT")


@dataclass(frozen=True)
class Message:
    text: str
    is_error: bool = False
    # Whether it carries on from an earlier message of the same task.
    is_detail: bool = False


runner = Runner()
messages: list[Message] = []
# Tasks whose file is no longer the open one, with that file's path.
_away: dict[Task[Any], str] = {}
# Where each task was started, and so where its result belongs.
_destinations: dict[Task[Any], Destination] = {}
_drawn: object = None
_last_speaker: Task[Any] | None = None


def start(title: str, steps: Steps[T]) -> Task[T]:
    """Run in the background. Input that is refused at once raises here."""
    task = runner.start(title, steps, wants_preview=True)
    if task.error:
        runner.remove(task)
        raise task.error
    _destinations[task] = Destination.here()
    _watch()
    return task


def run(steps: Steps[T]) -> T:
    """Run to the end, for scripts."""
    undo_steps = []

    def listen(task: Task[T]) -> None:
        _pass_on_notices(task)
        if isinstance(task.waiting_for, ApplyStep) and task.waiting_for.undo_step:
            undo_steps.append(task.waiting_for.undo_step)

    try:
        return runner.run(steps, listen)
    finally:
        if undo_steps and not bpy.app.background:
            _push_undo(undo_steps[0])
        _watch()


def say(text: str, is_error: bool = False, task: Task[Any] | None = None) -> None:
    global _last_speaker
    # Standard error takes any letter, whatever the console's encoding.
    print(f"LDM3D: {text}", file=sys.stderr)
    is_detail = bool(messages) and task is not None and task is _last_speaker
    messages[:] = [*messages, Message(text, is_error, is_detail)][-MESSAGES_KEPT:]
    _last_speaker = task


def headline() -> Message:
    """The latest error; or else the first thing that the latest task said, which is its summary."""
    return max(reversed(messages), key=lambda message: (message.is_error, not message.is_detail))


def preload() -> None:
    """Start loading the model while the artist is still typing."""
    if not (bpy.app.background or runner.tasks or runner.is_engine_warm):
        start("Getting Ready", setup.preload(machine()))


def key_of(task: Task[Any]) -> str:
    """Names a task in a button's arguments."""
    return str(id(task))


def can_bring_here(task: Task[Any]) -> bool:
    """An export cannot be: it would write this file's scene under the other's name."""
    return task in _away and isinstance(task.waiting_for, ApplyStep) and bool(task.waiting_for.undo_step)


def bring_here(task: Task[Any]) -> None:
    """Let a task's result into the open file, though it was started in another."""
    _away.pop(task, None)
    _destinations[task] = Destination.here()


def reason_to_wait(task: Task[Any]) -> str | None:
    """Why a finished result is not in the file yet."""
    if not isinstance(task.waiting_for, ApplyStep):
        return None
    if task in _away:
        return "Ready, but it was started in another file."
    if bpy.app.is_job_running("RENDER"):
        return "Ready once the render is done."
    if any(each.bl_idname.startswith(_STROKES) for window in windows() for each in window.modal_operators):
        return "Ready."
    # Other modes have undo steps of their own, which hold no new objects.
    if task.waiting_for.undo_step and bpy.context.mode != "OBJECT":
        return "Ready once you are back in Object Mode."
    return None


def close() -> None:
    runner.close()
    icons.close()
    _away.clear()
    _destinations.clear()
    messages.clear()
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    for handlers, handler in _handlers():
        if handler in handlers:
            handlers.remove(handler)


def advance() -> None:
    """One tick's work. It never waits."""
    runner.tick()
    for task in list(runner.tasks):
        if isinstance(step := task.waiting_for, ApplyStep) and not reason_to_wait(task):
            _apply(task, step)
        _pass_on_notices(task)
        if task.is_over:
            _retire(task)
    if time.monotonic() - runner.engine_last_used > 60 * preferences().idle_minutes:
        runner.release_engine()
    _redraw_if_changed()


def seconds_to_next_tick() -> float:
    """A task that goes in short steps pauses only long enough for Blender to draw."""
    ready = (isinstance(task.waiting_for, ApplyStep) and not reason_to_wait(task) for task in runner.tasks)
    return TICK_SECONDS / 10 if any(ready) else TICK_SECONDS


def _watch() -> None:
    for handlers, handler in _handlers():
        if handler not in handlers:
            handlers.append(bpy.app.handlers.persistent(handler))
    # Timers never tick in background Blender, and one left registered can hang it at exit.
    if not (bpy.app.background or bpy.app.timers.is_registered(_tick)):
        bpy.app.timers.register(_tick, first_interval=0, persistent=True)


def _tick() -> float | None:
    has_survived = False
    try:
        advance()
        has_survived = True
    finally:
        if not has_survived:
            # Blender drops a timer that raises, which would strand every other task.
            bpy.app.timers.register(_watch, first_interval=1, persistent=True)
    return seconds_to_next_tick() if runner.tasks or runner.is_engine_warm else None


def _apply(task: Task[Any], step: ApplyStep) -> None:
    with _destinations[task].entered():
        task.resume()
    if step.undo_step:
        _push_undo(step.undo_step)


def _push_undo(name: str) -> None:
    with bpy.context.temp_override(window=windows()[0]):
        bpy.ops.ed.undo_push(message=name)


def _pass_on_notices(task: Task[Any]) -> None:
    while task.notices:
        say(task.notices.pop(0), task=task)


def _retire(task: Task[Any]) -> None:
    runner.remove(task)
    _away.pop(task, None)
    del _destinations[task]
    if not (task.is_cancelled or hasattr(task, "result")):
        fault = UserError(
            f"{task.title} failed unexpectedly.", "Please report what the system console shows."
        )
        say(str(task.error or fault), is_error=True)


def _redraw_if_changed() -> None:
    global _drawn
    tasks = [(str(task.status), task.preview, task.listening, reason_to_wait(task)) for task in runner.tasks]
    if _drawn != (now := (tasks, list(messages), runner.is_engine_warm)):
        _drawn = now
        for area in (area for window in windows() for area in window.screen.areas):
            for region in area.regions:
                if area.type == "PREFERENCES" or (area.type, region.type) == ("VIEW_3D", "UI"):
                    region.tag_redraw()


def _before_load(*_: object) -> None:
    for task in runner.tasks:
        _away.setdefault(task, bpy.data.filepath)


def _after_load(*_: object) -> None:
    for task in [task for task, path in _away.items() if path and path == bpy.data.filepath]:
        del _away[task]


def _before_render(*_: object) -> None:
    runner.release_engine()


def _handlers() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.load_pre, _before_load),
        (handlers.load_post, _after_load),
        (handlers.load_post_fail, _after_load),
        (handlers.render_init, _before_render),
    ]
