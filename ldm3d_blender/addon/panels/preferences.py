"""The extension's page in Blender's preferences."""

from typing import TYPE_CHECKING, Any

from bpy.props import IntProperty
from bpy.types import AddonPreferences, Context

from ...progress import size_text
from ...settings import MachineSettings
from ...settings.machine import default_data_folder
from .. import lazy
from ..preferences import ADDON, machine
from ..properties import with_settings
from ..widgets.activity import draw_status
from ..widgets.basics import draw_text, width_of


@with_settings(MachineSettings, without={"offline"})
class Preferences(AddonPreferences):
    bl_idname = ADDON

    if TYPE_CHECKING:
        idle_minutes: int
    else:
        idle_minutes: IntProperty(
            name="Release After",
            description="Minutes that an idle model stays in memory, ready for the next job",
            default=10,
            min=0,
        )

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.prop(self, "data_folder", placeholder=str(default_data_folder()))
        layout.prop(self, "device")
        if note := lazy.setup.device_note(machine()):
            draw_text(layout, note, width_of(context), "INFO")
        layout.prop(self, "idle_minutes", text="Release Model After (min)")
        box = layout.box()
        box.label(text=f"Runtime: {lazy.setup.missing(machine()).runtime or 'ready'}")
        if lazy.setup.lacks_better_build(machine()):
            size = size_text(lazy.venv.download_bytes())
            box.label(text=f"Set Up gets the PyTorch for your GPU: about {size}", icon="IMPORT")
        box.prop(self, "python", placeholder="The runtime that Set Up installs")
        box.prop(self, "wheels", placeholder="Download the packages")
        row = box.row()
        row.operator("ldm3d.set_up", icon="IMPORT")
        row.operator("ldm3d.remove_runtime", icon="TRASH")
        row.operator("ldm3d.copy_report", icon="COPYDOWN")
        box = layout.box()
        box.label(text="Your own copies of the models")
        for name in ("pano_folder", "sr_folder", "depth_folder", "objects_folder", "fast_file"):
            box.prop(self, name, placeholder="Download it when first needed")
        draw_status(layout, context)


CLASSES = (Preferences,)
