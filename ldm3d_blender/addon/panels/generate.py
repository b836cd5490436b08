"""The sub-panel with the settings for generating, and every panorama made on this machine."""

from pathlib import Path
from typing import Any

from bpy.types import Context

from ...errors import UserError
from .. import lazy
from ..operators.history import reusable_operation
from ..preferences import machine
from ..properties import panel
from ..widgets.basics import draw_picture, draw_properties, draw_text, section, width_of
from .main import SubPanel
from .world import describe


class Generate(SubPanel):
    bl_idname = "LDM3D_PT_generate"
    bl_label = "Generate"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        generate, size = panel(context).generate, panel(context).size
        layout.row().prop(generate, "quality", expand=True)
        layout.row().prop(size, "resolution", expand=True)
        draw_properties(layout, generate, "negative_prompt", "seed")
        row = layout.split(factor=0.72, align=True)
        row.operator("ldm3d.vary")
        row.prop(panel(context).vary, "variations", text="")
        if body := section(layout, "Advanced"):
            draw_properties(body, size, *["upscaler"] * (size.resolution != "1k"))
            draw_properties(body, generate, "guidance", "steps", "seamless")
            if lazy.session.runner.is_engine_warm and not lazy.session.runner.is_engine_busy:
                body.operator("ldm3d.release_model", icon="MEMORY")
        draw_text(layout, lazy.setup.device_note(machine()), width_of(context))
        if body := section(layout, "History", is_open=True):
            _draw_history(body, width_of(context))


def _draw_history(layout: Any, width: float) -> None:
    try:
        chosen = lazy.gallery.chosen()
    except UserError as error:
        draw_text(layout, str(error), width, "ERROR")
        return
    if not chosen:
        draw_text(layout, "Every panorama that you make appears here.", width)
        return
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for folder in lazy.gallery.page():
        _draw_thumbnail(grid.box().column(align=True), folder, folder == chosen, width / 2 + 4)
    _draw_pager(layout)
    _draw_entry(layout.box(), chosen, width)


def _draw_thumbnail(layout: Any, folder: Path, is_chosen: bool, width: float) -> None:
    record = lazy.gallery.record(folder)
    draw_picture(layout, lazy.icons.icon(folder / lazy.store.THUMBNAIL), width)
    title = (record.origin.title or record.origin.prompt or "Untitled") if record else "Damaged"
    layout.operator("ldm3d.history_pick", text=title, translate=False, depress=is_chosen).entry = folder.name


def _draw_pager(layout: Any) -> None:
    if (count := lazy.gallery.page_count()) == 1:
        return
    row = layout.row(align=True)
    row.alignment = "CENTER"
    row.operator("ldm3d.history_page", text="", icon="REW").pages = -10
    row.operator("ldm3d.history_page", text="", icon="TRIA_LEFT").pages = -1
    row.label(text=f"  {lazy.gallery.view.page + 1} of {count}")
    row.operator("ldm3d.history_page", text="", icon="TRIA_RIGHT").pages = 1
    row.operator("ldm3d.history_page", text="", icon="FF").pages = 10


def _draw_entry(layout: Any, folder: Path, width: float) -> None:
    record = lazy.gallery.record(folder)
    if record:
        origin = record.origin
        draw_text(layout, f"{origin.prompt or origin.title}\n{describe(record)}", width)
        row = layout.row(align=True)
        row.operator("ldm3d.history_build").entry = folder.name
        row.operator("ldm3d.history_swap").entry = folder.name
    else:
        draw_text(layout, f"{folder.name} is damaged.", width, "ERROR")
    row = layout.row(align=True)
    reuse = row.row(align=True)
    reuse.enabled = bool(record and reusable_operation(record.origin))
    reuse.operator("ldm3d.history_reuse").entry = folder.name
    row.operator("ldm3d.history_open", text="", icon="FILE_FOLDER").entry = folder.name
    row.operator("ldm3d.history_delete", text="", icon="TRASH").entry = folder.name


CLASSES = (Generate,)
