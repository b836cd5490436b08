"""An operator for each of `edits.ONE_CLICK`, such as Fix Floor."""

from typing import TYPE_CHECKING

from bpy.types import Context, Object

from ...edits import ONE_CLICK, Edit
from .. import lazy
from ..preferences import machine
from ..properties import with_settings
from .base import NeedsWorld, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


def _operator(edit: Edit) -> type:
    @with_settings(edit.settings, as_arguments=True)
    class OneClick(NeedsWorld, TaskAction):
        bl_idname = f"ldm3d.{edit.name}"
        bl_label = edit.label
        bl_description = edit.summary
        models = () if edit.fallback else edit.models

        def task_steps(self, context: Context) -> "Steps[Object]":
            settings = self.sampling_settings(edit.settings, context)
            return lazy.worlds.apply_edit(machine(), self.world(context), edit, settings)

    return OneClick


CLASSES = tuple(map(_operator, ONE_CLICK))
