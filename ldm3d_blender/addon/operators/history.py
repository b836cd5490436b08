"""Using the panoramas in the history."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event

from ...edits import ONE_CLICK
from ...errors import UserError
from ...settings import GenerateSettings, RemixSettings, RepaintSettings, UpscaleSettings
from ...settings.options import Settings
from .. import lazy
from ..properties import panel
from .base import Action, NeedsWorld, Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps
    from ...panorama.rgbd import Origin

# For each operation, its settings and the panel's groups that hold them; the first to have one takes it.
_REUSABLE: dict[str, tuple[type[Settings], tuple[str, ...]]] = {
    "generate": (GenerateSettings, ("generate",)),
    "remix": (RemixSettings, ("remix", "generate")),
    "repaint": (RepaintSettings, ("repaint", "generate")),
    "upscale": (UpscaleSettings, ("upscale",)),
    **{edit.name: (edit.settings, ("generate",)) for edit in ONE_CLICK},
}


def reusable_operation(origin: "Origin") -> str:
    """The operation whose settings Reuse Settings would put back, if any."""
    # The Fast upscaler passes on the settings of the panorama that it enlarged.
    operation: str = origin.settings.get("enlarges", origin.operation)
    return operation if operation in _REUSABLE and "seed" in origin.settings else ""


class OnEntry(Action):
    if TYPE_CHECKING:
        entry: str
    else:
        entry: StringProperty(
            description="A panorama folder's name; empty for the picked one", options={"SKIP_SAVE"}
        )

    @property
    def folder(self) -> Path:
        return lazy.gallery.entry(self.entry)


class Pick(OnEntry):
    bl_idname = "ldm3d.history_pick"
    bl_label = "Pick"
    bl_options = {"INTERNAL"}

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        shown = [folder for folder in lazy.gallery.page() if folder.name == properties.entry]
        record = lazy.gallery.record(shown[0]) if shown else None
        return record.origin.prompt or record.origin.title if record else "This entry is damaged"

    def act(self, context: Context) -> None:
        lazy.gallery.view.chosen = self.entry


class TurnPage(Action):
    """Show newer or older panoramas"""

    bl_idname = "ldm3d.history_page"
    bl_label = "Turn Page"
    bl_options = {"INTERNAL"}

    if TYPE_CHECKING:
        pages: int
    else:
        pages: IntProperty()

    def act(self, context: Context) -> None:
        lazy.gallery.turn(self.pages)


class Build(OnEntry, TaskAction):
    """Add this panorama to the scene as a new world"""

    bl_idname = "ldm3d.history_build"
    bl_label = "Build World"

    def task_steps(self, context: Context) -> "Steps[Any]":
        return lazy.worlds.add(self.folder, undo_step=self.bl_label)


class Swap(NeedsWorld, OnEntry, TaskAction):
    """Show this panorama in the selected world, which keeps its place and settings"""

    bl_idname = "ldm3d.history_swap"
    bl_label = "Swap In"

    def task_steps(self, context: Context) -> "Steps[Any]":
        return lazy.worlds.swap(self.world(context), self.folder)


class Reuse(OnEntry):
    """Put the prompt, seed and settings that made this panorama back into the panel"""

    bl_idname = "ldm3d.history_reuse"
    bl_label = "Reuse Settings"
    bl_options = {"UNDO"}

    def act(self, context: Context) -> None:
        origin = lazy.store.read_record(self.folder).origin
        if not (operation := reusable_operation(origin)):
            raise UserError("This panorama was not made from a prompt.", "Pick a generated one.")
        kind, names = _REUSABLE[operation]
        groups = [getattr(panel(context), name) for name in names]
        reused = kind.from_values(origin.settings).values()
        if any(operation == edit.name for edit in ONE_CLICK):
            # These take no prompt from the panel.
            reused.pop("prompt", None)
        for name, value in reused.items():
            if group := next((each for each in groups if name in each.bl_rna.properties), None):
                is_choice = group.bl_rna.properties[name].type == "ENUM"
                setattr(group, name, str(value) if is_choice else value)


class OpenFolder(OnEntry):
    """Show this panorama's files"""

    bl_idname = "ldm3d.history_open"
    bl_label = "Open Folder"

    def act(self, context: Context) -> None:
        bpy.ops.wm.path_open(filepath=str(self.folder))


class Delete(OnEntry):
    """Delete this panorama from the disk. Worlds built from it are not affected"""

    bl_idname = "ldm3d.history_delete"
    bl_label = "Delete Panorama"

    def invoke(self, context: Context, event: Event) -> Outcome:
        manager: Any = context.window_manager
        outcome: Outcome = manager.invoke_confirm(
            self, event, message="This cannot be undone.", confirm_text="Delete"
        )
        return outcome

    def act(self, context: Context) -> None:
        lazy.files.delete_folder(self.folder)


CLASSES = (Pick, TurnPage, Build, Swap, Reuse, OpenFolder, Delete)
