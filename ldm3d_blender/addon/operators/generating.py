"""Making new worlds and panoramas."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from ...settings import GenerateSettings, ResolutionSettings, VariationSettings
from .. import lazy
from ..preferences import machine
from ..properties import panel, with_settings
from .base import TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


@with_settings(GenerateSettings, as_arguments=True)
@with_settings(ResolutionSettings, as_arguments=True)
class Generate(TaskAction):
    """Make a world from the prompt. You can keep working meanwhile"""

    bl_idname = "ldm3d.generate"
    bl_label = "Generate 360 Environment"

    def needed_models(self, context: Context) -> tuple[str, ...]:
        is_upscaled = self.settings(ResolutionSettings, panel(context).size).scale > 1
        return ("pano", "sr") if is_upscaled else ("pano",)

    def title(self, context: Context) -> str:
        return self.settings(GenerateSettings, panel(context).generate).prompt

    def task_steps(self, context: Context) -> "Steps[Any]":
        settings = self.settings(GenerateSettings, panel(context).generate)
        scale = self.settings(ResolutionSettings, panel(context).size).scale
        return lazy.worlds.generate(machine(), settings, scale, live_preview=self.in_background)


@with_settings(GenerateSettings, as_arguments=True)
@with_settings(VariationSettings, as_arguments=True)
class Vary(TaskAction):
    """Make several panoramas from the prompt, each with another seed, to choose from in History"""

    bl_idname = "ldm3d.vary"
    bl_label = "Queue Variations"
    models = ("pano",)

    def title(self, context: Context) -> str:
        return f"Variations: {self.settings(GenerateSettings, panel(context).generate).prompt}"

    def task_steps(self, context: Context) -> "Steps[list[Path]]":
        settings = self.settings(GenerateSettings, panel(context).generate)
        count = self.settings(VariationSettings, panel(context).vary).variations
        return lazy.panoramas.vary(machine(), settings, count, live_preview=self.in_background)


class LoadExample(TaskAction):
    """Add a ready-made world. It needs no set-up and no download"""

    bl_idname = "ldm3d.load_example"
    bl_label = "Load Example"

    def task_steps(self, context: Context) -> "Steps[Any]":
        return lazy.worlds.add(lazy.panoramas.EXAMPLE, undo_step=self.bl_label)


CLASSES = (Generate, Vary, LoadExample)
