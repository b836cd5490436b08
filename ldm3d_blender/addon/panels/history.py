"""The gallery of every panorama made on this machine."""

from pathlib import Path
from typing import Any

from bpy.types import Context

from ...errors import UserError
from .. import lazy
from ..properties import panel
from ..widgets.basics import draw_picture, draw_text, width_of
from .main import SubPanel
from .world import describe


class History(SubPanel):
    bl_idname = "LDM3D_PT_history"
    bl_label = "Variations and History"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        row = layout.split(factor=0.72, align=True)
        row.operator("ldm3d.vary")
        row.prop(panel(context).vary, "variations", text="")
        width = width_of(context)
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
    reuse.enabled = bool(record and "seed" in record.origin.settings)
    reuse.operator("ldm3d.history_reuse").entry = folder.name
    row.operator("ldm3d.history_open", text="", icon="FILE_FOLDER").entry = folder.name
    row.operator("ldm3d.history_delete", text="", icon="TRASH").entry = folder.name


CLASSES = (History,)
