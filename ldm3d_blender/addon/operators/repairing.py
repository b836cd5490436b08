"""The one-click repairs of the selected world's seam and poles."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from bpy.types import Context, Object

from ...settings.repairing import PoleSettings, RepairSettings, SeamSettings
from .. import lazy
from ..preferences import machine
from ..properties import panel, values, with_settings
from .base import NeedsWorld, TaskAction

if TYPE_CHECKING:
    from ...jobs.requests.repairing import Pole
    from ...jobs.runner import Steps

S = TypeVar("S", bound=RepairSettings)


class Repair(NeedsWorld, TaskAction):
    def arguments(self, context: Context, kind: type[S]) -> dict[str, Any]:
        # The main panel's prompt is for the next world, and may describe quite another place.
        sampling = values(panel(context).generate, kind) | {"prompt": ""}
        settings = kind.from_values(sampling | values(self.properties, kind, only_set=True))
        return {"settings": settings, "live_preview": self.in_background}


@with_settings(SeamSettings, as_arguments=True)
class FixSeam(Repair):
    """Remove the line where the picture's edges meet, behind you. It is repainted if the model is here, \
and otherwise blended away"""

    bl_idname = "ldm3d.fix_seam"
    bl_label = "Fix Seam"

    def task_steps(self, context: Context) -> "Steps[Object]":
        from ...api.panoramas.repairing import fix_seam

        world, arguments = self.world(context), self.arguments(context, SeamSettings)
        make = partial(fix_seam, machine(), corrections=lazy.corrections.corrections_of(world), **arguments)
        return lazy.worlds.edit(world, make, self.bl_label)


class FixPole(Repair):
    models = ("pano",)
    # Blender evaluates annotations, and would register no properties after meeting this one.
    if TYPE_CHECKING:
        pole: ClassVar[Pole]

    def task_steps(self, context: Context) -> "Steps[Object]":
        from ...api.panoramas.repairing import fix_pole

        make = partial(fix_pole, machine(), pole=self.pole, **self.arguments(context, PoleSettings))
        return lazy.worlds.edit(self.world(context), make, self.bl_label)


@with_settings(PoleSettings, as_arguments=True)
class FixFloor(FixPole):
    """Repaint the spot underfoot, to remove a pinch or a tripod. The shape stays as it is"""

    bl_idname = "ldm3d.fix_floor"
    bl_label = "Fix Floor"
    pole = "floor"


@with_settings(PoleSettings, as_arguments=True)
class FixSky(FixPole):
    """Repaint the sky or ceiling overhead, to remove a pinch. The shape stays as it is"""

    bl_idname = "ldm3d.fix_sky"
    bl_label = "Fix Sky"
    pole = "sky"


CLASSES = (FixSeam, FixFloor, FixSky)
