"""The sub-panel for capturing the artist's scene, and for adding viewpoints to a world."""

from typing import Any

from bpy.types import Context

from ..operators.capturing import other_scene
from ..properties import panel
from ..widgets.basics import draw_properties, draw_text, width_of
from .main import SubPanel


class Capture(SubPanel):
    bl_idname = "LDM3D_PT_capture"
    bl_label = "Capture and Viewpoints"

    def draw(self, context: Context) -> None:
        from ...scene.capture.markers import selected_markers
        from ...scene.capture.placing import source_of

        layout: Any = self.layout
        assert context.scene
        draw_properties(layout, panel(context).capture, "width", "samples", "light")
        column = layout.column(align=True)
        column.operator("ldm3d.capture_scene", icon="RENDER_STILL")
        column.operator("ldm3d.generate_from_scene", icon="WORLD")
        source = source_of(context.scene)
        names = [obj.name for obj in selected_markers(source)]
        where = f"{len(names)} selected objects" if names[1:] else "".join(names) or "the 3D cursor"
        draw_text(
            layout, f"From {where}" + f" in {source.name}" * (source != context.scene), width_of(context)
        )
        if other := other_scene(context):
            layout.operator(
                "ldm3d.switch_capture_scene", text=f"Go to {other.name}", icon="SCENE_DATA", translate=False
            )
        layout.separator()
        layout.operator("ldm3d.add_viewpoint", icon="CURSOR")
        draw_text(layout, "Shift+right-click the floor first", width_of(context))


CLASSES = (Capture,)
