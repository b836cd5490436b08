"""Setting up and removing the runtime, and steering the tasks that are running."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ...catalog import DEFAULT_MODELS
from ...errors import UserError
from .. import lazy
from ..preferences import machine
from ..widgets.basics import draw_text
from .base import DIALOG_WIDTH, Action, Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


class SetUp(TaskAction):
    """Install or repair the AI runtime, and download the models that generate and sharpen"""

    bl_idname = "ldm3d.set_up"
    bl_label = "Set Up"
    models = DEFAULT_MODELS

    def task_steps(self, context: Context) -> "Steps[None]":
        # Its torch may be replaced, and a new process sees a new driver.
        lazy.session.runner.release_engine()
        return lazy.setup.set_up(machine(), *self.models)


class RemoveRuntime(TaskAction):
    """Delete the AI runtime to free disk space. Your panoramas and worlds stay"""

    bl_idname = "ldm3d.remove_runtime"
    bl_label = "Remove"

    if TYPE_CHECKING:
        models_too: bool
    else:
        models_too: BoolProperty(
            name="Also delete the downloaded models",
            description="Model folders that you chose yourself are never deleted",
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        return self.ask(context, "Remove")

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        draw_text(layout, f"Delete the runtime in {machine().data_path}? Your panoramas stay.", DIALOG_WIDTH)
        layout.prop(self, "models_too")

    def task_steps(self, context: Context) -> "Steps[None]":
        runner = lazy.session.runner
        if runner.is_engine_busy or runner.is_installing:
            raise UserError("A job is using the runtime.", "Wait for it, or cancel it.")
        runner.release_engine()
        return lazy.setup.remove(machine(), self.models_too)


class ReleaseModel(Action):
    """Free the memory that the model holds. It is loaded again for the next job"""

    bl_idname = "ldm3d.release_model"
    bl_label = "Release Model"

    def act(self, context: Context) -> None:
        lazy.session.runner.release_engine()


class CopyReport(Action):
    """Copy this computer's details and the errors shown, without prompts, paths or names, for a bug report"""

    bl_idname = "ldm3d.copy_report"
    bl_label = "Copy Report"

    def act(self, context: Context) -> None:
        manager: Any = context.window_manager
        manager.clipboard = report_text()
        self.report({"INFO"}, "The report is on the clipboard")


def report_text() -> str:
    from ...api.report import bug_report

    errors = [message.text for message in lazy.session.messages if message.is_error]
    return bug_report(machine(), {"Blender": bpy.app.version_string}, errors, _typed_prompts())


def _typed_prompts() -> Iterator[str]:
    scenes: Any = bpy.data.scenes
    for panel in (scene.ldm3d for scene in scenes):
        for group in (getattr(panel, each.identifier) for each in panel.bl_rna.properties):
            yield from (getattr(group, name, "") for name in ("prompt", "negative_prompt"))


class OnTasks(Action):
    if TYPE_CHECKING:
        task: str
    else:
        task: StringProperty(description="Which task; empty for all", options={"SKIP_SAVE"})

    def tasks(self) -> list[Any]:
        return [each for each in lazy.session.runner.tasks if self.task in ("", lazy.session.key_of(each))]


class Cancel(OnTasks):
    """Stop this. Panoramas that are already finished stay in History"""

    bl_idname = "ldm3d.cancel"
    bl_label = "Cancel"

    def act(self, context: Context) -> None:
        for task in self.tasks():
            task.cancel()


class BringHere(OnTasks):
    """Put the result into this file"""

    bl_idname = "ldm3d.bring_here"
    bl_label = "Add to This File"

    def act(self, context: Context) -> None:
        for task in filter(lazy.session.can_bring_here, self.tasks()):
            lazy.session.bring_here(task)


class ClearMessages(Action):
    """Hide these messages"""

    bl_idname = "ldm3d.clear_messages"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    def act(self, context: Context) -> None:
        lazy.session.messages.clear()


CLASSES = (SetUp, RemoveRuntime, ReleaseModel, CopyReport, Cancel, BringHere, ClearMessages)
