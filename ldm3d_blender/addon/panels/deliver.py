"""The sub-panel for what leaves Blender: the export's settings, the preview, the web folder and pictures."""

from typing import Any

from bpy.types import Context

from .. import lazy
from ..properties import preview
from ..selection import active_world
from ..widgets.basics import draw_export_settings, draw_picture, draw_text, section, width_of
from .main import SubPanel


class Deliver(SubPanel):
    bl_idname = "LDM3D_PT_deliver"
    bl_label = "Deliver"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        _draw_differences(layout, context)
        draw_export_settings(layout, context)
        column = layout.column(align=True)
        column.operator("ldm3d.export_web_folder", icon="URL")
        column.operator("ldm3d.export_usdz", icon="FILE_3D")
        _draw_preview(layout, context)
        if body := section(layout, "Pictures"):
            column = body.column(align=True)
            column.operator("ldm3d.render_stereo", icon="CAMERA_STEREO")
            column.operator("ldm3d.render_cube_map", icon="CUBE")
            if active_world(context):
                column.operator("ldm3d.save_hdri", icon="FILE_IMAGE")


def _draw_differences(layout: Any, context: Context) -> None:
    """One for each picture, which identical props share."""
    for each in {each.picture: each for each in reversed(lazy.headset.differences)}.values():
        box = layout.box()
        draw_text(box, f"{each.name} differs in {each.way}. Blender's is on the left.", width_of(context))
        box.operator("wm.path_open", text="Compare", icon="IMAGE_DATA").filepath = str(each.picture)


def _draw_preview(layout: Any, context: Context) -> None:
    server, width = lazy.headset.server(), width_of(context)
    row = layout.row()
    row.enabled = server is None
    row.prop(preview(context), "network")
    layout.operator("ldm3d.preview", text="Update Preview" if server else "Preview in Headset", icon="PLAY")
    if not (server and (address := server.listening)):
        return
    box = layout.box()
    if address.url != address.usb_url:
        draw_text(box, f"Open this in the headset's browser, and accept the warning:\n{address.url}", width)
        draw_picture(box, lazy.icons.icon(address.qr_code), width)
    else:
        draw_text(box, address.url, width)
    column = box.column(align=True)
    column.operator("wm.url_open", text="Open in Browser", icon="URL").url = address.usb_url
    if lazy.headset.has_adb():
        column.operator("ldm3d.forward_over_usb", icon="PLUGIN")
    column.operator("ldm3d.cancel", text="Stop", icon="X").task = lazy.session.key_of(server)


CLASSES = (Deliver,)
