"""The sub-panel for lights and cameras."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from .world import WorldPanel


class Objects(WorldPanel):
    bl_idname = "LDM3D_PT_objects"
    bl_label = "Light and Camera"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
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
        layout.operator("ldm3d.save_hdri", icon="FILE_IMAGE")


CLASSES = (Objects,)
