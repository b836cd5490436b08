"""Stepping beyond a world's one viewpoint."""

from typing import TYPE_CHECKING, Any

from bpy.types import Context

from ...settings.viewpoints import ViewpointSettings
from ..preferences import machine
from ..properties import with_settings
from .base import NeedsWorld
from .capturing import AtSpot

if TYPE_CHECKING:
    from ...jobs.runner import Steps


@with_settings(ViewpointSettings, as_arguments=True)
class AddViewpoint(NeedsWorld, AtSpot):
    """Make a linked stop on the floor at the 3D cursor. If the model is here, it paints what was hidden"""

    bl_idname = "ldm3d.add_viewpoint"
    bl_label = "Add Viewpoint"

    def task_steps(self, context: Context) -> "Steps[Any]":
        from ...api.worlds.viewpoints import add_viewpoint

        assert context.scene
        settings = self.sampling_settings(ViewpointSettings, context)
        point = self.given_point() or context.scene.cursor.location[:]
        return add_viewpoint(machine(), self.world(context), point, settings)


CLASSES = (AddViewpoint,)
