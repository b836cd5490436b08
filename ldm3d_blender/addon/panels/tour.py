"""The sub-panel that lists the stops of the tour."""

from typing import Any

from bpy.types import Context, Object, Scene

from .. import lazy
from ..selection import active_world
from .main import SubPanel


class Tour(SubPanel):
    bl_idname = "LDM3D_PT_tour"
    bl_label = "Tour"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        scene = context.scene
        assert scene
        column = layout.column(align=True)
        for world in sorted(lazy.state.worlds(scene), key=lambda each: each.name.lower()):
            _draw_stop(column.row(align=True), scene, world)
        column = layout.column(align=True)
        column.operator("ldm3d.add_link", icon="LINKED")
        column.operator("ldm3d.add_viewpoint", text="Add Viewpoint at Cursor", icon="CURSOR")
        column.operator("ldm3d.add_sound", icon="SPEAKER")
        row = column.row(align=True)
        row.enabled = active_world(context) is not None
        row.operator("ldm3d.make_stop", icon="OUTLINER_COLLECTION")
        column.operator("ldm3d.show_all_stops", icon="HIDE_OFF")
        is_on = bool(scene.get(lazy.arrival.AT_CURSOR))
        layout.operator("ldm3d.place_at_cursor", icon="CURSOR", depress=is_on).enable = not is_on


def _draw_stop(row: Any, scene: Scene, world: Object) -> None:
    stop, is_shown = lazy.stops.stop_of(scene, world), world.visible_get()
    eye = "HIDE_OFF" if is_shown else "HIDE_ON"
    row.operator("ldm3d.show_stop", text="", icon=eye).world = world.name
    name = row.row(align=True)
    # Greyed out: a hidden world that is no stop stays out of the export.
    name.active = is_shown or stop is not None
    name.prop(lazy.stops.name_holder(stop, world), "name", text="")
    star = "SOLO_ON" if stop and stop == lazy.stops.start(scene) else "SOLO_OFF"
    row.operator("ldm3d.set_start", text="", icon=star).world = world.name


CLASSES = (Tour,)
