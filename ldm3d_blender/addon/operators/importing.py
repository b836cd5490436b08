"""Building a world from the artist's own files: by file browser, by dropping them, or from a script."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Event, FileHandler, OperatorFileListElement

from ...settings.importing import CUBE_FACES, ImportSettings, wrong_file_count
from .. import lazy
from ..preferences import machine
from ..properties import PATH_ARGUMENT, with_settings
from .base import Outcome, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".exr", ".hdr", ".npy", ".npz")
_UNSEEN = {"HIDDEN", "SKIP_SAVE"}


@with_settings(ImportSettings, as_arguments=True)
class ImportPanorama(TaskAction):
    """Build a world from a 360° picture. Select it alone, or with its depth map, or select six cube faces"""

    bl_idname = "ldm3d.import_panorama"
    bl_label = "Import Panorama"

    # The files and overrides of the last import, for adjusting it.
    last: ClassVar[dict[str, str]] = {}

    if TYPE_CHECKING:
        filepath: str
        depth_filepath: str
        directory: str
        files: list[OperatorFileListElement]
        adjust: bool
    else:
        filepath: StringProperty(
            name="Colour", description="The 360° picture", subtype="FILE_PATH", options=PATH_ARGUMENT
        )
        depth_filepath: StringProperty(
            name="Depth",
            description="Its depth map, if it has one",
            subtype="FILE_PATH",
            options=PATH_ARGUMENT,
        )
        directory: StringProperty(subtype="DIR_PATH", options=_UNSEEN)
        files: CollectionProperty(type=OperatorFileListElement, options=_UNSEEN)
        filter_glob: StringProperty(default=";".join(f"*{s}" for s in (*SUFFIXES, ".json")), options=_UNSEEN)
        adjust: BoolProperty(options=_UNSEEN)

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Import the same files again, overriding what was worked out" if properties.adjust else ""

    def invoke(self, context: Context, event: Event) -> Outcome:
        self.in_background = True
        if self.adjust:
            for name, value in self.last.items():
                setattr(self, name, value)
            return self.ask(context, "Import")
        if self.filepath or self.files:
            return self.execute(context)
        assert context.window_manager
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        paths = ("filepath", "depth_filepath") if self.adjust else ()
        for name in (*paths, *dict(ImportSettings.options())):
            layout.prop(self, name)

    def task_steps(self, context: Context) -> "Steps[Any]":
        chosen = [str(Path(self.directory, each.name)) for each in self.files if each.name]
        names = [*(chosen or [self.filepath or self.directory]), self.depth_filepath]
        paths = [Path(bpy.path.abspath(name)) for name in names if name]
        settings = self.settings(ImportSettings)
        if len(paths) == CUBE_FACES:
            # Colour alone leaves nothing to adjust.
            ImportPanorama.last = {}
            return lazy.worlds.import_world(machine(), paths, None, settings)
        if not 1 <= len(paths) <= 2:
            raise wrong_file_count(len(paths))
        depth = paths[1] if len(paths) == 2 else None
        ImportPanorama.last = {
            "filepath": str(paths[0]),
            "depth_filepath": str(depth or ""),
        } | settings.values()
        return lazy.worlds.import_world(machine(), paths[0], depth, settings)


class DropPanorama(FileHandler):
    bl_idname = "LDM3D_FH_panorama"
    bl_label = "360 Panorama"
    bl_import_operator = ImportPanorama.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return context.area is not None and context.area.type == "VIEW_3D"


CLASSES = (ImportPanorama, DropPanorama)
