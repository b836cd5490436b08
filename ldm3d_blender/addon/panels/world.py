"""The sub-panels that work on the selected world."""

from typing import Any

from bpy.types import Context, Object

from .. import lazy
from ..properties import panel
from ..selection import active_world
from ..widgets.basics import draw_picture, draw_properties, draw_text, width_of
from .main import SubPanel


class WorldPanel(SubPanel):
    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        if world := active_world(context):
            self.draw_world(self.layout, context, world)
        else:
            draw_text(self.layout, "Select a world, or make one first.", width_of(context))


class World(WorldPanel):
    bl_idname = "LDM3D_PT_world"
    bl_label = "World"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        draw_text(layout, f"{world.name}\n{describe(lazy.embedded.record(world))}", width_of(context))
        column = layout.column(align=True)
        for label, data, path in lazy.modifier.controls(world):
            column.prop(data, path, text=label)
        row, form = layout.row(align=True), lazy.lifecycle.mesh_settings(world).mesh
        for each in ("sphere", "layered"):
            row.operator("ldm3d.rebuild", text=each.title(), depress=each == form).mesh = each
        draw_properties(layout, panel(context).mesh, "triangles", "head_travel")
        layout.operator("ldm3d.rebuild", icon="FILE_REFRESH")
        header, body = layout.panel("LDM3D_depth_view", default_closed=True)
        header.label(text="Depth")
        if body:
            if depth := lazy.embedded.depth_view(world):
                draw_picture(body, lazy.icons.icon_of(depth), width_of(context))
            body.operator("ldm3d.estimate_depth")


class Upscale(SubPanel):
    bl_idname = "LDM3D_PT_upscale"
    bl_label = "Upscale"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        upscale, world = panel(context).upscale, active_world(context)
        layout.row().prop(upscale, "scale", expand=True)
        column = layout.column(align=True)
        width = f" World to {lazy.embedded.record(world).width * int(upscale.scale)} px" if world else ""
        column.operator("ldm3d.upscale", text=f"Upscale{width}", icon="WORLD")
        column.operator("ldm3d.upscale_textures", icon="TEXTURE")
        draw_properties(layout, upscale, "quality", "seed", "guidance", "steps", "wrap", "max_size")


class Remix(WorldPanel):
    bl_idname = "LDM3D_PT_remix"
    bl_label = "Remix"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        layout.prop(panel(context).remix, "prompt", text="", placeholder="What it should become")
        layout.prop(panel(context).remix, "strength", slider=True)
        layout.operator("ldm3d.remix")


class Repaint(WorldPanel):
    bl_idname = "LDM3D_PT_repaint"
    bl_label = "Repaint"

    def draw_world(self, layout: Any, context: Context, world: Object) -> None:
        repaint = panel(context).repaint
        layout.prop(repaint, "prompt", text="", placeholder="What should be there")
        column = layout.column(align=True)
        column.prop(repaint, "strength", slider=True)
        column.prop(repaint, "feather")
        column = layout.column(align=True)
        if context.scene and lazy.masks.is_painting(context.scene):
            column.operator("ldm3d.repaint", text="Repaint the Mask", icon="MOD_MASK").use_mask = True
            column.operator("ldm3d.stop_painting", icon="X")
            return
        column.operator("ldm3d.repaint", text="Repaint What I See", icon="HIDE_OFF")
        column.operator("ldm3d.paint_mask", icon="BRUSH_DATA")
        if lazy.masks.mask_image(world):
            column.operator("ldm3d.repaint", text="Repaint the Last Mask", icon="MOD_MASK").use_mask = True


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


def describe(record: Any) -> str:
    seed = record.origin.settings.get("seed")
    return f"{record.origin.operation.title()}, {record.width}×{record.height}" + (
        "" if seed is None else f", seed {seed}"
    )


CLASSES = (World, Remix, Repaint, Upscale, Objects)
