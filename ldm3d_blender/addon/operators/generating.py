"""Making new worlds and panoramas."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from ...errors import UserError
from ...settings import GenerateSettings, ResolutionSettings, VariationSettings
from ...settings.generating import MODEL_OF_UPSCALER
from .. import lazy
from ..preferences import machine
from ..properties import panel, values, with_settings
from .base import TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


class FromPrompt(TaskAction):
    def needed_models(self, context: Context) -> tuple[str, ...]:
        try:
            size = self._size(context)
        except UserError:
            # The task refuses these settings, with the reason.
            return ()
        return ("pano",) if size.scale == 1 else ("pano", MODEL_OF_UPSCALER[size.upscaler])

    def title(self, context: Context) -> str:
        return self.settings(GenerateSettings, panel(context).generate).prompt

    def _size(self, context: Context) -> ResolutionSettings:
        from ...api.panoramas.upscaling import intended_size

        named = values(self.properties, ResolutionSettings, only_set=True)
        is_reference = values(self.properties, GenerateSettings)["reference"]
        size = self.settings(ResolutionSettings, panel(context).size)
        return intended_size(machine(), size, named, is_reference)


@with_settings(GenerateSettings, as_arguments=True)
@with_settings(ResolutionSettings, as_arguments=True)
class Generate(FromPrompt):
    """Make a world from the prompt. You can keep working meanwhile"""

    bl_idname = "ldm3d.generate"
    bl_label = "Generate 360 Environment"

    def task_steps(self, context: Context) -> "Steps[Any]":
        settings = self.settings(GenerateSettings, panel(context).generate)
        size = self._size(context)
        return lazy.worlds.generate(machine(), settings, size.scale, size.upscaler)


@with_settings(GenerateSettings, as_arguments=True)
@with_settings(ResolutionSettings, as_arguments=True)
@with_settings(VariationSettings, as_arguments=True)
class Vary(FromPrompt):
    """Make several panoramas from the prompt, each with another seed, to choose from in History"""

    bl_idname = "ldm3d.vary"
    bl_label = "Queue Variations"

    def title(self, context: Context) -> str:
        return f"Variations: {super().title(context)}"

    def task_steps(self, context: Context) -> "Steps[list[Path]]":
        settings = self.settings(GenerateSettings, panel(context).generate)
        count = self.settings(VariationSettings, panel(context).vary).variations
        return lazy.panoramas.vary(machine(), settings, count, self._size(context))


class LoadExample(TaskAction):
    """Add a ready-made world. It needs no set-up and no download"""

    bl_idname = "ldm3d.load_example"
    bl_label = "Load Example"

    def task_steps(self, context: Context) -> "Steps[Any]":
        return lazy.worlds.add(lazy.panoramas.EXAMPLE, undo_step=self.bl_label)


CLASSES = (Generate, Vary, LoadExample)
