"""Changing what the selected world shows, with a prompt."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatVectorProperty
from bpy.types import Context, Object

from ...edits import REMIX, REPAINT
from ...errors import UserError
from ...settings import RemixSettings, RepaintSettings
from .. import lazy
from ..preferences import machine
from ..properties import panel, with_settings
from ..selection import active_world
from .base import Action, NeedsWorld, TaskAction

if TYPE_CHECKING:
    from ...jobs.requests import Region
    from ...jobs.runner import Steps


@with_settings(RemixSettings, as_arguments=True)
class Remix(NeedsWorld, TaskAction):
    """Rework the whole world with this prompt, starting from its colour and depth"""

    bl_idname = "ldm3d.remix"
    bl_label = "Remix"
    models = ("pano",)

    def task_steps(self, context: Context) -> "Steps[Object]":
        settings = self.settings(RemixSettings, panel(context).generate, panel(context).remix)
        return lazy.worlds.apply_edit(machine(), self.world(context), REMIX, settings)


class RegionAction(NeedsWorld, TaskAction):
    """Works on the painted mask or `look` if told to; else on what is selected, or the circle in the view."""

    if TYPE_CHECKING:
        use_mask: bool
        look: tuple[float, float, float]
    else:
        use_mask: BoolProperty(name="Use Mask", description="Use the painted mask", options={"SKIP_SAVE"})
        look: FloatVectorProperty(
            name="Look",
            description="Degrees right, up and across, in place of the view",
            options={"SKIP_SAVE"},
        )

    def act(self, context: Context) -> None:
        super().act(context)
        stop_painting(context)

    def region(self, context: Context) -> "Region":
        world = self.world(context)
        if self.use_mask:
            return lazy.panoramas.Region(lazy.masks.painted_mask(world))
        if self.properties.is_property_set("look"):
            return lazy.panoramas.Region(None, *self.look)
        if lazy.selected_region.as_text(world):
            return lazy.panoramas.Region(lazy.selected_region.mask(world).astype("float32"))
        view = getattr(context.space_data, "region_3d", None)
        if view is None:
            raise UserError(
                "There is no view to aim with.", "Use the 3D view's panel, or pass look or use_mask."
            )
        return lazy.panoramas.Region(None, *lazy.gaze.looked_at(world, view, panel(context).aim.size))


@with_settings(RepaintSettings, as_arguments=True)
class Repaint(RegionAction):
    """Make new colour and depth for the region. The rest stays exactly as it is"""

    bl_idname = "ldm3d.repaint"
    bl_label = "Repaint"
    models = ("pano",)

    def task_steps(self, context: Context) -> "Steps[Object]":
        settings = self.settings(RepaintSettings, panel(context).generate, panel(context).repaint)
        return lazy.worlds.apply_edit(machine(), self.world(context), REPAINT, settings, self.region(context))


class PaintMask(NeedsWorld, Action):
    """Paint, in any colour, over the part of the world to change. The world's own colour is not touched"""

    bl_idname = "ldm3d.paint_mask"
    bl_label = "Paint a Mask"
    bl_options = {"UNDO"}

    def act(self, context: Context) -> None:
        from ...scene.world.linked import refuse_linked

        refuse_linked(world := self.world(context))
        assert context.scene and context.view_layer
        lazy.selected_region.clear(world)
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        context.view_layer.objects.active = world
        lazy.masks.paint_on(context.scene, lazy.masks.new_mask_image(world))
        bpy.ops.object.mode_set(mode="TEXTURE_PAINT")


class StopPainting(Action):
    """Aim with the circle in the middle of the view, and leave the mask or the selection unused"""

    bl_idname = "ldm3d.stop_painting"
    bl_label = "Stop Painting"
    bl_options = {"UNDO"}

    def act(self, context: Context) -> None:
        stop_painting(context)
        if world := active_world(context):
            lazy.selected_region.clear(world)


def stop_painting(context: Context) -> None:
    assert context.scene
    if context.mode == "PAINT_TEXTURE" and lazy.state.is_world(context.active_object):
        bpy.ops.object.mode_set(mode="OBJECT")
    lazy.masks.stop_painting(context.scene)


CLASSES = (Remix, Repaint, PaintMask, StopPainting)
