"""Finding the selected world's objects, selecting them by clicks, and taking them out."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, FloatVectorProperty
from bpy.types import Context, Event, Object

from ...errors import UserError
from .. import lazy
from ..preferences import machine
from .base import Action, NeedsWorld, Outcome, TaskAction
from .editing import RegionAction, stop_painting
from .picking import is_click

if TYPE_CHECKING:
    from ...jobs.runner import Steps
    from ...scene.viewport.selected_region import Mode


class FindObjects(NeedsWorld, TaskAction):
    """Find the furniture with Segment Anything, and solve the shape again so that it stands free"""

    bl_idname = "ldm3d.find_objects"
    bl_label = "Find Objects"
    models = ("objects",)

    def lacks_downloads(self, context: Context) -> bool:
        return bool(self.needed_models(context)) and not lazy.panoramas.can_find_objects(machine())

    def task_steps(self, context: Context) -> "Steps[Any]":
        return lazy.worlds.find_objects(machine(), self.world(context))


class Select(NeedsWorld, TaskAction):
    """Select the thing in a direction"""

    bl_idname = "ldm3d.select"
    bl_label = "Select"
    lacks_downloads = FindObjects.lacks_downloads

    if TYPE_CHECKING:
        look: tuple[float, float]
        mode: Mode
    else:
        look: FloatVectorProperty(
            name="Look", description="Degrees right and up", size=2, options={"SKIP_SAVE"}
        )
        mode: EnumProperty(
            items=[("SET", "Set", ""), ("ADD", "Add", ""), ("SUBTRACT", "Subtract", "")],
            options={"SKIP_SAVE"},
        )

    def needed_models(self, context: Context) -> tuple[str, ...]:
        return (
            ()
            if lazy.selected_region.object_at(self.world(context), *self.look) is not None
            else ("objects",)
        )

    def task_steps(self, context: Context) -> "Steps[None]":
        return lazy.worlds.select(machine(), self.world(context), *self.look, self.mode)


class ClickObjects(NeedsWorld, Action):
    """Click things in the world to select them. Shift adds, and Ctrl takes away"""

    bl_idname = "ldm3d.click_objects"
    bl_label = "Click Objects"

    def invoke(self, context: Context, event: Event) -> Outcome:
        ui: Any = context
        if not context.area or context.area.type != "VIEW_3D":
            return self.refuse(UserError("There is no view to click in.", "Use the 3D view's panel."))
        stop_painting(context)
        if not is_clicking(context):
            ui.window_manager.modal_handler_add(self)
            ui.area.header_text_set("Click a thing. Shift adds, Ctrl takes away, and Esc ends")
            ui.area.tag_redraw()
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, context: Context, event: Event) -> Outcome:
        if event.type in ("ESC", "RET", "RIGHTMOUSE") or not (context.area and self.poll(context)):
            self.cancel(context)
            return {"CANCELLED"}
        if not is_click(event):
            return {"PASS_THROUGH"}
        if not lazy.gaze.is_in_view(context.area, event.mouse_x, event.mouse_y):
            # The click is for a button, which takes the selection from here.
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        world = self.world(context)
        if point := lazy.gaze.clicked(world, context.area, event.mouse_x, event.mouse_y):
            operators: Any = bpy.ops
            mode = "SUBTRACT" if event.ctrl else "ADD" if event.shift else "SET"
            operators.ldm3d.select("INVOKE_DEFAULT", look=lazy.gaze.degrees_to(world, point), mode=mode)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if context.area:
            context.area.header_text_set(None)
            context.area.tag_redraw()


def is_clicking(context: Context) -> bool:
    return bool(context.window and "LDM3D_OT_click_objects" in context.window.modal_operators)


class Remove(RegionAction):
    """Take the object out of the world, with its shadow. The floor and walls go on behind it"""

    bl_idname = "ldm3d.remove_object"
    bl_label = "Remove"

    def task_steps(self, context: Context) -> "Steps[Object]":
        return lazy.worlds.remove(machine(), self.world(context), self.region(context))


class LiftOut(RegionAction):
    """Turn the object into a mesh of its own, to move, copy or delete. Only the side that was seen is real"""

    bl_idname = "ldm3d.lift_out"
    bl_label = "Lift Out"

    def task_steps(self, context: Context) -> "Steps[Object]":
        return lazy.worlds.lift_out(machine(), self.world(context), self.region(context))


CLASSES = (FindObjects, Select, ClickObjects, Remove, LiftOut)
