"""The sub-panel for the artist's own objects: their light, their textures, and capturing them."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from ..operators.capturing import other_scene
from ..properties import panel
from ..selection import active_world
from ..widgets.basics import draw_properties, draw_text, section, width_of
from .main import SubPanel


class Scene(SubPanel):
    bl_idname = "LDM3D_PT_scene"
    bl_label = "Scene"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        if world := active_world(context):
            _draw_light(layout, context, world)
        layout.operator("ldm3d.upscale_textures", icon="TEXTURE")
        if body := section(layout, "Capture", is_open=True):
            _draw_capture(body, context)


def _draw_light(layout: Any, context: Context, world: Object) -> None:
    assert context.scene
    column = layout.column(align=True)
    is_lit = lazy.staging.is_lit_by(context.scene, world)
    column.operator("ldm3d.restore_world" if is_lit else "ldm3d.light_from_world", icon="LIGHT_SUN")
    column.operator("ldm3d.add_shadow_catcher", icon="MESH_CIRCLE")
    column.operator("ldm3d.add_eye_camera", icon="CAMERA_DATA")
    if lazy.staging.has_vr_addon():
        column.operator("ldm3d.add_vr_landmark", icon="PINNED")
    if not lazy.first_look.has_true_colors(context.scene):
        column.operator("ldm3d.use_true_colors", icon="COLOR")


def _draw_capture(layout: Any, context: Context) -> None:
    from ...scene.capture.markers import selected_markers
    from ...scene.capture.placing import source_of

    assert context.scene
    draw_properties(layout, panel(context).capture, "width", "samples", "light", "keep_selected")
    layout.operator("ldm3d.capture_scene", icon="RENDER_STILL")
    source = source_of(context.scene)
    names = [obj.name for obj in selected_markers(source)]
    where = f"{len(names)} selected objects" if names[1:] else "".join(names) or "the 3D cursor"
    draw_text(layout, f"From {where}" + f" in {source.name}" * (source != context.scene), width_of(context))
    if other := other_scene(context):
        layout.operator(
            "ldm3d.switch_capture_scene", text=f"Go to {other.name}", icon="SCENE_DATA", translate=False
        )


CLASSES = (Scene,)
