"""Making a tour: stops, arrival views, links and sounds."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object
from mathutils import Vector

from ...errors import UserError
from .. import lazy
from ..properties import PATH_ARGUMENT
from ..selection import active_world
from .base import DIALOG_WIDTH, Outcome
from .staging import SceneAction

# Blender keeps no copy of a dynamic enum's strings.
_target_items: list[tuple[str, str, str]] = []
_way_items: list[tuple[str, str, str]] = []
_EVERY_WAY = "EVERY"


def _viewport(context: Context) -> Any:
    space = context.space_data
    return space if getattr(space, "type", "") == "VIEW_3D" else None


def standpoint(context: Context) -> tuple[Object, Vector, Vector]:
    """The world that the artist stands in, and their line of sight; for a script, ahead from the eye."""
    assert context.scene
    shown = lazy.destination.shown_worlds(context.scene)
    if shown and (space := _viewport(context)):
        pose = space.region_3d.view_matrix.inverted()
        distances = {world: (lazy.placement.eye(world) - pose.translation).length for world in shown}
        world = min(shown, key=lambda each: (round(distances[each], 2), each != active_world(context)))
    elif found := active_world(context):
        world, pose = found, lazy.placement.looking_ahead(found)
    else:
        raise UserError("No world is selected.", "Select a world, or make one first.")
    return world, pose.translation, -pose.col[2].xyz


def _targets(operator: Any, context: Context) -> list[tuple[str, str, str]]:
    assert context.scene
    _target_items[:] = [
        (world.name, _name(context, world), "") for world in lazy.stops.in_order(context.scene)
    ]
    return _target_items


def _ways_in(operator: Any, context: Context) -> list[tuple[str, str, str]]:
    assert context.scene
    _way_items[:] = [(_EVERY_WAY, "Every Arrival", "Unless a link has a view of its own")]
    with suppress(UserError):
        for link in lazy.links.leading_to(context.scene, standpoint(context)[0]):
            home = lazy.stops.stop_of(context.scene, link)
            _way_items.append(
                (link.name, f"Coming from {lazy.stops.name_of(home) if home else link.name}", "")
            )
    return _way_items


def _name(context: Context, world: Object) -> str:
    assert context.scene
    return lazy.stops.name_holder(lazy.stops.stop_of(context.scene, world), world).name


class OnStop(SceneAction):
    if TYPE_CHECKING:
        world: str
    else:
        world: StringProperty(
            name="World", description="The stop's world; by default the active one", options={"SKIP_SAVE"}
        )

    def chosen(self, context: Context) -> Object:
        found = self.scene(context).objects.get(self.world) if self.world else active_world(context)
        if not lazy.state.is_world(found):
            raise UserError(f"There is no world {self.world or 'selected'}.", "Select a world, or make one.")
        assert found
        return found


class MakeStop(OnStop):
    """Make the world a stop of the tour, and move the selected objects into it"""

    bl_idname = "ldm3d.make_stop"
    bl_label = "Make Stop"

    if TYPE_CHECKING:
        with_selected: bool
    else:
        with_selected: BoolProperty(name="With Selected Objects", default=True, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "" if properties.with_selected else "Make this world a stop of the tour"

    def act(self, context: Context) -> None:
        props = context.selected_objects if self.with_selected else None
        lazy.stops.make_stop(self.scene(context), self.chosen(context), props or ())


class SetStart(OnStop):
    """Start the tour here"""

    bl_idname = "ldm3d.set_start"
    bl_label = "Start Here"

    def act(self, context: Context) -> None:
        lazy.stops.set_start(self.scene(context), self.chosen(context))


class MoveStop(OnStop):
    """Move the stop in the order that the page lists them in"""

    bl_idname = "ldm3d.move_stop"
    bl_label = "Move Stop"

    if TYPE_CHECKING:
        steps: int
    else:
        steps: IntProperty(name="Steps", description="Later if positive", default=1, options={"SKIP_SAVE"})

    def act(self, context: Context) -> None:
        lazy.stops.move(self.scene(context), self.chosen(context), self.steps)


class SetArrivalView(SceneAction):
    """Have visitors arrive at this stop facing as the viewport does"""

    bl_idname = "ldm3d.set_arrival_view"
    bl_label = "Set Arrival View"

    if TYPE_CHECKING:
        link: str
        direction: Any
        clear: bool
    else:
        link: EnumProperty(name="For", items=_ways_in, options={"SKIP_SAVE"})
        direction: FloatVectorProperty(description="In world space", options={"HIDDEN", "SKIP_SAVE"})
        clear: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Let the page choose the view again" if properties.clear else ""

    def invoke(self, context: Context, event: Event) -> Outcome:
        if len(_ways_in(self, context)) == 1:
            return self.execute(context)
        manager: Any = context.window_manager
        outcome: Outcome = manager.invoke_props_dialog(self, confirm_text="Clear" if self.clear else "Set")
        return outcome

    def act(self, context: Context) -> None:
        world, _, ahead = standpoint(context)
        holder = world if self.link == _EVERY_WAY else self.scene(context).objects[self.link]
        direction = Vector(self.direction) if any(self.direction) else ahead
        lazy.views.set_view(holder, world, None if self.clear else direction)
        self.report({"INFO"}, f"{'Cleared' if self.clear else 'Set'} the arrival view of {holder.name}")


class ShowStop(OnStop):
    """Show this stop alone, from its eye. New objects go into it, and the others are still exported"""

    bl_idname = "ldm3d.show_stop"
    bl_label = "Show Stop Alone"

    def act(self, context: Context) -> None:
        world = self.chosen(context)
        lazy.stops.show_alone(self.scene(context), world)
        lazy.destination.select_only(self.scene(context), world)
        if space := _viewport(context):
            lazy.first_look.look_from_eye(space, world, lazy.views.view_of(world))


class ShowAllStops(SceneAction):
    """Show every stop at once"""

    bl_idname = "ldm3d.show_all_stops"
    bl_label = "Show All"

    def act(self, context: Context) -> None:
        lazy.stops.show_all(self.scene(context))


class PlaceAtCursor(SceneAction):
    """Stand new worlds on the 3D cursor, not at the origin"""

    bl_idname = "ldm3d.place_at_cursor"
    bl_label = "New Worlds at 3D Cursor"

    if TYPE_CHECKING:
        enable: bool
    else:
        enable: BoolProperty(name="Enable", default=True, options={"SKIP_SAVE"})

    def act(self, context: Context) -> None:
        self.scene(context)[lazy.destination.AT_CURSOR] = self.enable


class AddLink(SceneAction):
    """Put a marker in the middle of the view that leads to another stop"""

    bl_idname = "ldm3d.add_link"
    bl_label = "Add Link"

    if TYPE_CHECKING:
        to: str
        way_back: bool
        glide: bool
    else:
        to: EnumProperty(name="To", items=_targets, options={"SKIP_SAVE"})
        way_back: BoolProperty(name="Way Back", description="Also link that stop to this one", default=True)
        glide: BoolProperty(
            name="Glide", description="Move there, not fade. Both stops must stand in their true positions"
        )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("A link needs two worlds")
        return context.scene is not None and len(lazy.state.worlds(context.scene)) > 1

    def invoke(self, context: Context, event: Event) -> Outcome:
        try:
            scene, here = self.scene(context), standpoint(context)[0]
        except UserError as error:
            return self.refuse(error)
        others = [world for world in lazy.stops.in_order(scene) if world != here]
        self.to = min(others, key=lambda each: lazy.links.are_linked(scene, here, each)).name
        manager: Any = context.window_manager
        outcome: Outcome = manager.invoke_props_dialog(self, width=DIALOG_WIDTH, confirm_text="Add")
        return outcome

    def act(self, context: Context) -> None:
        scene, (here, origin, direction) = self.scene(context), standpoint(context)
        there = scene.objects[self.to]
        lazy.links.add_link(
            scene, here, there, lazy.links.place_along(scene, here, origin, direction), self.glide
        )
        if self.way_back and not lazy.links.are_linked(scene, there, here):
            lazy.links.add_link(scene, there, here, glide=self.glide)


class AddSound(SceneAction):
    """Add a Speaker that loops a sound file at this stop"""

    bl_idname = "ldm3d.add_sound"
    bl_label = "Add Sound"

    if TYPE_CHECKING:
        filepath: str
        ambient: bool
    else:
        filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH_ARGUMENT)
        filter_sound: BoolProperty(default=True, options={"HIDDEN"})
        filter_folder: BoolProperty(default=True, options={"HIDDEN"})
        ambient: BoolProperty(
            name="Ambient", description="Heard all around; if off, it comes from where you look", default=True
        )

    def invoke(self, context: Context, event: Event) -> Outcome:
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Context) -> None:
        scene, (world, origin, direction) = self.scene(context), standpoint(context)
        if self.ambient:
            place = lazy.placement.floor_frame(world).translation
        else:
            place = lazy.links.place_along(scene, world, origin, direction)
        lazy.sounds.add_sound(scene, world, Path(bpy.path.abspath(self.filepath)), place, self.ambient)


CLASSES = (
    MakeStop,
    SetStart,
    MoveStop,
    SetArrivalView,
    ShowStop,
    ShowAllStops,
    PlaceAtCursor,
    AddLink,
    AddSound,
)
