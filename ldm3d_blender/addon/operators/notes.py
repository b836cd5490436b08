"""What a tour tells its visitors: notes, the logo, and the snippet that embeds it in a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event
from mathutils import Vector

from ...errors import UserError
from .. import lazy, tour_fields
from ..properties import PATH_ARGUMENT
from .base import Action, Outcome
from .picking import PicksPoints, is_click
from .staging import SceneAction
from .tour import standpoint


class AddNote(PicksPoints, SceneAction):
    """Click a spot to pin a note there, and then write it under Note"""

    bl_idname = "ldm3d.add_note"
    bl_label = "Add Note"

    if TYPE_CHECKING:
        title: str
        text: str
        address: str
        location: Any
    else:
        title: StringProperty(name="Title", options={"SKIP_SAVE"})
        text: StringProperty(name="Text", options={"SKIP_SAVE"})
        address: StringProperty(
            name="Address", description="A web page, email or telephone number", options={"SKIP_SAVE"}
        )
        location: FloatVectorProperty(description="In world space; by default ahead", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Outcome:
        if not context.area or context.area.type != "VIEW_3D":
            return self.execute(context)
        return self.start_picking(context, "Click where the note goes. Esc cancels")

    def modal(self, context: Context, event: Event) -> Outcome:
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if not is_click(event):
            return {"PASS_THROUGH"}
        self.cancel(context)
        if point := lazy.gaze.clicked_surface(context, event.mouse_x, event.mouse_y):
            self.location = point
            return self.execute(context)
        return {"CANCELLED"}

    def act(self, context: Context) -> None:
        scene, (world, origin, direction) = self.scene(context), standpoint(context)
        is_given = self.properties.is_property_set("location")
        place = Vector(self.location) if is_given else lazy.links.place_along(scene, world, origin, direction)
        note = lazy.notes.add_note(
            scene, world, place, title=self.title, text=self.text, address=self.address
        )
        lazy.destination.select_only(scene, note)


class ChoosePicture(SceneAction):
    """Choose a picture, which is packed into this file"""

    bl_idname = "ldm3d.choose_tour_picture"
    bl_label = "Choose Picture"

    if TYPE_CHECKING:
        filepath: str
        logo: bool
        remove: bool
    else:
        filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH_ARGUMENT)
        filter_image: BoolProperty(default=True, options={"HIDDEN"})
        filter_folder: BoolProperty(default=True, options={"HIDDEN"})
        logo: BoolProperty(description="The tour's, not the active note's", options={"HIDDEN", "SKIP_SAVE"})
        remove: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Remove the picture" if properties.remove else ""

    def invoke(self, context: Context, event: Event) -> Outcome:
        if self.remove:
            return self.execute(context)
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Context) -> None:
        from ...scene.tour import pictures

        if not (self.logo or lazy.notes.is_note(context.active_object)):
            raise UserError("No note is selected.", "Select a note, or add one.")
        picture = None if self.remove else pictures.load(Path(bpy.path.abspath(self.filepath)))
        key, name = (tour_fields.BRANDING, "logo") if self.logo else (tour_fields.NOTE, "picture")
        tour_fields.store(self.scene(context), key, name, picture)


class CopyEmbedCode(Action):
    """Copy the HTML that shows the published web folder inside a page of another site"""

    bl_idname = "ldm3d.copy_embed_code"
    bl_label = "Copy Embed Code"

    def act(self, context: Context) -> None:
        from ...viewer.sharing import embed_snippet

        assert context.window_manager
        context.window_manager.clipboard = embed_snippet(
            dict(tour_fields.stored(context.scene, tour_fields.BRANDING))
        )
        self.report({"INFO"}, "Copied. Paste it into your site's HTML")


CLASSES = (AddNote, ChoosePicture, CopyEmbedCode)
