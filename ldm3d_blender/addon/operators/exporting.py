"""Getting the scene out: as a file, as a web folder, or straight to a headset."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ...errors import UserError
from ...settings import ExportSettings, MeshSettings, PreviewSettings
from ...settings.exporting import RenderSettings
from .. import lazy
from ..preferences import machine
from ..properties import PATH_ARGUMENT, panel, preview, with_settings
from ..selection import active_world
from ..widgets.basics import draw_export_settings, draw_properties
from .base import Action, NeedsWorld, Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


class SavesFile(Action):
    """Asks where to save. Blender's browser warns before an existing file is replaced."""

    suffix: ClassVar[str]

    if TYPE_CHECKING:
        filepath: str
    else:
        filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH_ARGUMENT)
        check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Outcome:
        if not self.filepath:
            world, blend = active_world(context), Path(bpy.data.filepath)
            name = blend.stem or lazy.library.slug(world.name if world else "world")
            self.filepath = str(blend.parent / (name + self.suffix)) if blend.name else name + self.suffix
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Completes the name while the browser is open, so that its warning is about the real file."""
        typed = self.filepath
        if Path(typed).name and not typed.endswith(("/", "\\")):
            self.filepath = bpy.path.ensure_ext(typed, self.suffix)
        return self.filepath != typed

    @property
    def path(self) -> Path:
        if not self.filepath:
            raise UserError("No file was named.", "Give a name to save under.")
        return Path(bpy.path.abspath(self.filepath)).absolute()


@with_settings(ExportSettings, as_arguments=True)
@with_settings(MeshSettings, without={"triangles"}, as_arguments=True)
class Exports(TaskAction):
    def export_settings(self, context: Context) -> tuple[ExportSettings, MeshSettings]:
        return self.settings(ExportSettings, panel(context).export), self.settings(
            MeshSettings, panel(context).mesh
        )


class ExportsFile(SavesFile, Exports):
    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        return super().invoke(context, event)

    def draw(self, context: Context) -> None:
        draw_export_settings(self.layout, context)

    def task_steps(self, context: Context) -> "Steps[None]":
        return lazy.headset.export(self.path, *self.export_settings(context))


class Export(ExportsFile):
    """Write the world and your objects as a .glb that fits the headset's budget. The scene stays as it is"""

    bl_idname = "ldm3d.export"
    bl_label = "Export for VR"
    suffix = ".glb"


class ExportUsdz(ExportsFile):
    """Write the world and your objects as a .usdz, for Reality Composer Pro and other USD programs"""

    bl_idname = "ldm3d.export_usdz"
    bl_label = "Export USDZ"
    suffix = ".usdz"


class ExportWebFolder(ExportsFile):
    """Write a folder with the WebXR page and the world, for any static web host"""

    bl_idname = "ldm3d.export_web_folder"
    bl_label = "Export Web Folder"
    suffix = "-web"

    def check(self, context: Context) -> bool:
        return False

    def task_steps(self, context: Context) -> "Steps[None]":
        return lazy.headset.export_web_folder(self.path, *self.export_settings(context))


@with_settings(RenderSettings, without={"layout"}, as_arguments=True)
class Renders(ExportsFile):
    picture_layout: ClassVar[str]

    def check(self, context: Context) -> bool:
        # Only a missing extension is completed, as the artist may not want the usual ending.
        typed = self.filepath
        return not typed.lower().endswith((".jpg", ".jpeg")) and super().check(context)

    def draw(self, context: Context) -> None:
        draw_properties(self.layout, self, "width")
        layout: Any = self.layout
        layout.prop(panel(context).export, "contact_shadows")

    def task_steps(self, context: Context) -> "Steps[None]":
        given, world = self.settings(RenderSettings), active_world(context)
        settings = RenderSettings(
            self.picture_layout, given.width, given.stop or (world.name if world else "")
        )
        return lazy.headset.render(self.path, settings, *self.export_settings(context))


class RenderStereo(Renders):
    """Render this stop with its objects as a stereo 360 picture, the left eye over the right"""

    bl_idname = "ldm3d.render_stereo"
    bl_label = "Render Stereo 360"
    # The ending by which players in a headset know the layout.
    suffix = "_360_TB.jpg"
    picture_layout = "stereo"


class RenderCubeMap(Renders):
    """Render this stop with its objects as six faces in a row, for an engine's sky box"""

    bl_idname = "ldm3d.render_cube_map"
    bl_label = "Render Cube Map"
    suffix = "_cube.jpg"
    picture_layout = "cube"


@with_settings(PreviewSettings, as_arguments=True)
class Preview(Exports):
    """Export the scene and serve it as a WebXR page, for this computer's browser or a headset"""

    bl_idname = "ldm3d.preview"
    bl_label = "Preview in Headset"

    def task_steps(self, context: Context) -> "Steps[None]":
        serving = self.settings(PreviewSettings, preview(context))
        return lazy.headset.show(machine(), serving, *self.export_settings(context))


class ForwardOverUsb(TaskAction):
    """Let a headset in developer mode reach the preview through its USB cable"""

    bl_idname = "ldm3d.forward_over_usb"
    bl_label = "Forward over USB"

    def task_steps(self, context: Context) -> "Steps[Any]":
        if not (address := lazy.headset.listening()):
            raise UserError("The preview is not running.", "Press Preview in Headset first.")
        return lazy.preview.forward_over_usb(address.port, address.usb_url)


class SaveHdri(NeedsWorld, SavesFile):
    """Save the panorama as an OpenEXR for lighting, with its highlights expanded"""

    bl_idname = "ldm3d.save_hdri"
    bl_label = "Save HDRI"
    suffix = ".exr"

    def act(self, context: Context) -> None:
        lazy.staging.save_hdri(self.world(context), self.path)
        self.report({"INFO"}, f"Saved {self.path}")


CLASSES = (
    Export,
    ExportUsdz,
    ExportWebFolder,
    RenderStereo,
    RenderCubeMap,
    Preview,
    ForwardOverUsb,
    SaveHdri,
)
