"""Making worlds of the artist's own scene."""

from typing import TYPE_CHECKING, Any

from bpy.props import FloatVectorProperty
from bpy.types import Context, Scene

from ...settings.capturing import CaptureSettings
from ..preferences import machine
from ..properties import panel, with_settings
from .base import Action, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


def other_scene(context: Context) -> Scene | None:
    """The scene that this one is a capture of, or else the one that holds this one's captures."""
    from ...scene.capture import arrival

    assert context.scene
    source = arrival.source_of(context.scene)
    return arrival.captures_of(source) if source == context.scene else source


class AtSpot(TaskAction):
    if TYPE_CHECKING:
        at: tuple[float, float, float]
    else:
        at: FloatVectorProperty(
            name="At", description="A point in the scene, in place of the 3D cursor", options={"SKIP_SAVE"}
        )

    def given_point(self) -> tuple[float, ...] | None:
        return tuple(self.at) if self.properties.is_property_set("at") else None


@with_settings(CaptureSettings, as_arguments=True)
class CaptureScene(AtSpot):
    """Render this scene all round as a world, from the 3D cursor, or as a tour from the selected cameras \
and empties. You can keep working meanwhile"""

    bl_idname = "ldm3d.capture_scene"
    bl_label = "Capture Scene"

    def task_steps(self, context: Context) -> "Steps[Any]":
        from ...api.worlds.capturing import capture
        from ...scene.capture.arrival import source_of
        from ...scene.capture.snapshot import selected_markers

        assert context.scene
        settings, point = self.settings(CaptureSettings, panel(context).capture), self.given_point()
        if point:
            return capture(machine(), settings, points=[point])
        return capture(machine(), settings, objects=selected_markers(source_of(context.scene)))


class SwitchCaptureScene(Action):
    """Go between your own scene and the one that holds its captures"""

    bl_idname = "ldm3d.switch_capture_scene"
    bl_label = "Switch Scene"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return bool(context and context.window and other_scene(context))

    def act(self, context: Context) -> None:
        window: Any = context.window
        window.scene = other_scene(context)


CLASSES = (CaptureScene, SwitchCaptureScene)
