"""The sub-panel for the tour: its stops, what is pinned in them, and its branding."""

from typing import Any

from bpy.types import Context, Object, Scene

from .. import lazy
from ..selection import active_world
from ..tour_fields import BRANDING, NOTE, stored
from ..widgets.basics import draw_properties, section
from .main import SubPanel


class Tour(SubPanel):
    bl_idname = "LDM3D_PT_tour"
    bl_label = "Tour"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        scene: Any = context.scene
        worlds = lazy.stops.in_order(scene)
        column = layout.column(align=True)
        for world in worlds:
            _draw_stop(column.row(align=True), scene, world, can_move=world != worlds[0])
        if any(lazy.stops.stop_of(scene, world) and not world.visible_get() for world in worlds):
            column.operator("ldm3d.show_all_stops", icon="HIDE_OFF")
        if here := active_world(context):
            _draw_tools(layout.column(align=True), context, here, len(worlds))
        is_on = bool(scene.get(lazy.destination.AT_CURSOR))
        layout.operator("ldm3d.place_at_cursor", icon="CURSOR", depress=is_on).enable = not is_on
        if lazy.notes.is_note(context.active_object) and (body := section(layout, "Note", is_open=True)):
            draw_properties(body, scene.ldm3d_tour_fields, "note_title", "note_text", "note_address")
            _draw_picture(body, stored(scene, NOTE).get("picture"), logo=False)
        if body := section(layout, "Branding"):
            draw_properties(body, scene.ldm3d_tour_fields, "title", "description", "contact", "accent")
            _draw_picture(body, stored(scene, BRANDING).get("logo"), logo=True)
            draw_properties(body, scene.ldm3d_tour_fields, "floor_plan", "measuring", "address")
            body.operator("ldm3d.copy_embed_code", icon="COPYDOWN")


def _draw_stop(row: Any, scene: Scene, world: Object, can_move: bool) -> None:
    stop, is_shown = lazy.stops.stop_of(scene, world), world.visible_get()
    eye = "HIDE_OFF" if is_shown else "HIDE_ON"
    row.operator("ldm3d.show_stop", text="", icon=eye).world = world.name
    name = row.row(align=True)
    # Greyed out: a hidden world that is no stop stays out of the export.
    name.active = is_shown or stop is not None
    name.prop(lazy.stops.name_holder(stop, world), "name", text="")
    if not stop or lazy.stops.world_of(stop) != world:
        button = row.operator("ldm3d.make_stop", text="Make Stop")
        button.world, button.with_selected = world.name, False
        return
    earlier = row.row(align=True)
    earlier.enabled = can_move
    button = earlier.operator("ldm3d.move_stop", text="", icon="TRIA_UP")
    button.world, button.steps = world.name, -1
    star = "SOLO_ON" if stop == lazy.stops.start(scene) else "SOLO_OFF"
    row.operator("ldm3d.set_start", text="", icon=star).world = world.name


def _draw_tools(column: Any, context: Any, world: Object, worlds: int) -> None:
    row = column.row(align=True)
    row.operator("ldm3d.set_arrival_view", icon="VIEW_CAMERA")
    if any(each.get(lazy.views.ARRIVAL) for each in (world, *lazy.links.leading_to(context.scene, world))):
        row.operator("ldm3d.set_arrival_view", text="", icon="X").clear = True
    if worlds > 1:
        column.operator("ldm3d.add_link", icon="LINKED")
    column.operator("ldm3d.add_note", icon="INFO")
    column.operator("ldm3d.add_sound", icon="SPEAKER")
    column.operator("ldm3d.add_viewpoint", text="Add Viewpoint at Cursor", icon="CURSOR")
    stop = lazy.stops.stop_of(context.scene, world)
    selected = (obj for obj in context.selected_objects if not lazy.state.is_world(obj))
    if worlds > 1 and any(not stop or stop not in obj.users_collection for obj in selected):
        column.operator("ldm3d.make_stop", text="Move Selected to Stop", icon="OUTLINER_COLLECTION")


def _draw_picture(layout: Any, image: Any, logo: bool) -> None:
    row = layout.row(align=True)
    text = image.name if image else "Choose Logo" if logo else "Choose Picture"
    row.operator("ldm3d.choose_tour_picture", text=text, icon="IMAGE_DATA", translate=not image).logo = logo
    if image:
        button = row.operator("ldm3d.choose_tour_picture", text="", icon="X")
        button.logo, button.remove = logo, True


CLASSES = (Tour,)
