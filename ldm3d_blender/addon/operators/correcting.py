"""Correcting the selected world's shape: guides, regions and true scale."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object
from mathutils import Vector

from ...errors import UserError
from ...settings.building import RoomSettings
from .. import lazy
from ..properties import panel, with_settings
from .base import Action, NeedsWorld, Outcome, TaskAction
from .editing import RegionAction
from .picking import PicksPoints, is_click

if TYPE_CHECKING:
    from ...jobs.runner import Steps
    from ...panorama.corrections.description import RegionKind

# Metres, before the world is scaled. Blender's viewport draws no farther.
NEAREST, FARTHEST = 0.1, 800


class UseAsGuide(NeedsWorld, TaskAction):
    """Move the world's surfaces onto the selected meshes that lie near them. The meshes become wire guides"""

    bl_idname = "ldm3d.use_as_guide"
    bl_label = "Use as Guide"

    def task_steps(self, context: Context) -> "Steps[None]":
        selected = context.selected_objects or ()
        meshes = [each for each in selected if each.type == "MESH" and not lazy.state.is_world(each)]
        return lazy.correcting.use_as_guides(self.world(context), meshes)


@with_settings(RoomSettings, as_arguments=True)
class FitRoom(NeedsWorld, TaskAction):
    """Add a guide that follows the walls and ceiling. Drag its corners in Edit Mode, and the room follows"""

    bl_idname = "ldm3d.fit_room"
    bl_label = "Fit Room"

    def task_steps(self, context: Context) -> "Steps[Object]":
        return lazy.correcting.fit_room(self.world(context), self.settings(RoomSettings, panel(context).room))


class FollowGuides(NeedsWorld, TaskAction):
    """Fit the world to its guides as they are now. It does so by itself after an edit, but not after undo"""

    bl_idname = "ldm3d.follow_guides"
    bl_label = "Follow Guides"

    def task_steps(self, context: Context) -> "Steps[None]":
        return lazy.correcting.follow_guides(self.world(context))


class RemoveCorrection(NeedsWorld, TaskAction):
    """Take this correction back. Your own guide becomes an ordinary object again; a fitted room is deleted"""

    bl_idname = "ldm3d.remove_correction"
    bl_label = "Remove Correction"

    if TYPE_CHECKING:
        guide: str
        index: int
    else:
        guide: StringProperty(name="Guide", description="The guide's name", options={"SKIP_SAVE"})
        index: IntProperty(name="Index", description="Or which region", default=-1, options={"SKIP_SAVE"})

    def task_steps(self, context: Context) -> "Steps[None]":
        world = self.world(context)
        guides, regions = (
            {each.name: each for each in lazy.objects.guides_of(world)},
            lazy.corrections.regions_of(world),
        )
        if self.guide in guides:
            return lazy.correcting.release_guide(world, guides[self.guide])
        if self.guide or not -len(regions) <= self.index < len(regions):
            raise UserError(f"{world.name} has no such correction.", "Choose one that World > Shape lists.")
        return lazy.correcting.remove_region(world, regions[self.index])


class RegionCorrectionAction(RegionAction):
    if TYPE_CHECKING:
        kind: ClassVar[RegionKind]

    def metres(self, world: Object) -> float:
        return 0

    def task_steps(self, context: Context) -> "Steps[None]":
        import numpy as np

        from ...panorama.corrections.description import RegionCorrection, mask_text

        world, region = self.world(context), self.region(context)
        correction = RegionCorrection(
            self.kind, (region.right, region.up, region.width), metres=self.metres(world)
        )
        if isinstance(region.mask, np.ndarray):
            correction = replace(correction, look=(), mask=mask_text(region.mask > region.mask.max() / 2))
        return lazy.correcting.correct_region(world, correction)


class Flatten(RegionCorrectionAction):
    """Make the region flat. Take in a window and a little of its wall, and the window is closed"""

    bl_idname = "ldm3d.flatten"
    bl_label = "Flatten"
    kind = "flatten"


class MakeSky(RegionCorrectionAction):
    """Send the region as far away as the sky"""

    bl_idname = "ldm3d.make_sky"
    bl_label = "Make Sky"
    kind = "sky"


class SetDistance(RegionCorrectionAction):
    """Move the region to a given distance from the eye. It keeps its relief"""

    bl_idname = "ldm3d.set_distance"
    bl_label = "Set Distance"
    kind = "distance"

    if TYPE_CHECKING:
        distance: float
    else:
        distance: FloatProperty(name="Distance", description="From the eye", default=3, min=0, unit="LENGTH")

    def metres(self, world: Object) -> float:
        metres = self.distance / lazy.placement.size(world)
        if not NEAREST <= metres <= FARTHEST:
            raise UserError(
                f"The distance must be from {NEAREST} to {FARTHEST} m.", "For anything farther, use Make Sky."
            )
        return metres

    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        view = getattr(context.space_data, "region_3d", None)
        if view and not self.use_mask and not self.properties.is_property_set("distance"):
            self.distance = lazy.gaze.aimed_distance(self.world(context), view) or self.distance
        return self.ask(context, self.bl_label)

    def draw(self, context: Context) -> None:
        _draw_length(self, "distance")


class ScaleFromLength(PicksPoints, NeedsWorld, Action):
    """Click both ends of something whose length you know, such as a door's height, and type that length"""

    bl_idname = "ldm3d.scale_from_length"
    bl_label = "Scale from a Length"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        start: Any
        end: Any
        length: float
    else:
        start: FloatVectorProperty(name="Start", description="One end, in world space", options={"SKIP_SAVE"})
        end: FloatVectorProperty(name="End", description="The other end", options={"SKIP_SAVE"})
        length: FloatProperty(name="True Length", min=0, unit="LENGTH", options={"SKIP_SAVE"})

    def measured(self) -> float:
        return (Vector(self.end) - Vector(self.start)).length

    def invoke(self, context: Context, event: Event) -> Outcome:
        ui: Any = context
        if self.properties.is_property_set("end"):
            self.length = self.measured()
            outcome: Outcome = ui.window_manager.invoke_props_dialog(self, confirm_text="Scale the World")
            return outcome
        if not context.area or context.area.type != "VIEW_3D":
            return self.refuse(UserError("There is no view to measure in.", "Use the 3D view's panel."))
        return self.start_picking(context, "Click one end of the known length. Esc cancels")

    def modal(self, context: Context, event: Event) -> Outcome:
        ui: Any = context
        if event.type in ("ESC", "RIGHTMOUSE") or not self.poll(context):
            self.cancel(context)
            return {"CANCELLED"}
        if not is_click(event):
            return {"PASS_THROUGH"}
        point = lazy.gaze.clicked(self.world(context), ui.area, event.mouse_x, event.mouse_y)
        if point and self.properties.is_property_set("start"):
            self.cancel(context)
            # A running operator cannot open its own dialog.
            operators: Any = bpy.ops
            operators.ldm3d.scale_from_length("INVOKE_DEFAULT", True, start=self.start, end=point)
            return {"CANCELLED"}
        if point:
            self.start = point
            ui.area.header_text_set("Click the other end. Esc cancels")
        return {"RUNNING_MODAL"}

    def draw(self, context: Context) -> None:
        _draw_length(self, "length")

    def act(self, context: Context) -> None:
        if not (self.measured() > 0 and self.length > 0):
            raise UserError(
                "The length is zero.", "Choose two different points, and give their true distance."
            )
        lazy.objects.scale_world(self.world(context), self.length / self.measured())


def _draw_length(operator: Any, name: str) -> None:
    operator.layout.activate_init = True
    operator.layout.prop(operator, name)


CLASSES = (
    UseAsGuide,
    FitRoom,
    FollowGuides,
    RemoveCorrection,
    Flatten,
    SetDistance,
    MakeSky,
    ScaleFromLength,
)
