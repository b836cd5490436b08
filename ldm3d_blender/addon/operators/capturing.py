"""Making worlds of the artist's own scene."""

from typing import TYPE_CHECKING, Any

from bpy.props import FloatVectorProperty
from bpy.types import Context, Scene

from ...settings.capturing import CaptureSettings, SceneRemixSettings
from ..preferences import machine
from ..properties import panel, with_settings
from .base import Action, TaskAction

if TYPE_CHECKING:
    from ...jobs.runner import Steps


def other_scene(context: Context) -> Scene | None:
    """The scene that this one is a capture of, or else the one that holds this one's captures."""
    from ...scene.capture import placing

    assert context.scene
    source = placing.source_of(context.scene)
    return placing.captures_of(source) if source == context.scene else source


class AtSpot(TaskAction):
    if TYPE_CHECKING:
        at: tuple[float, float, float]
    else:
        at: FloatVectorProperty(
            name="At", description="A point in the scene, in place of the 3D cursor", options={"SKIP_SAVE"}
        )

    def given_point(self) -> tuple[float, ...] | None:
        return tuple(self.at) if self.properties.is_property_set("at") else None


class Captures(AtSpot):
    def capture(self, context: Context, restyle: SceneRemixSettings | None = None) -> "Steps[Any]":
        from ...api.worlds.capturing import capture
        from ...scene.capture.markers import selected_markers, selected_props
        from ...scene.capture.placing import source_of

        assert context.scene
        settings, point = (
            self.settings(CaptureSettings, panel(context).mesh, panel(context).capture),
            self.given_point(),
        )
        source = source_of(context.scene)
        points, markers = ([point], []) if point else ([], selected_markers(source))
        return capture(
            machine(),
            settings,
            points,
            markers,
            restyle,
            selected_props(source) if settings.keep_selected else (),
        )


@with_settings(CaptureSettings, as_arguments=True)
class CaptureScene(Captures):
    """Render the scene all round as a world, from the 3D cursor or the selected cameras and empties"""

    bl_idname = "ldm3d.capture_scene"
    bl_label = "Capture Scene"

    def task_steps(self, context: Context) -> "Steps[Any]":
        return self.capture(context)


@with_settings(CaptureSettings, as_arguments=True)
@with_settings(SceneRemixSettings, without={"keep_shape"}, as_arguments=True)
class GenerateFromScene(Captures):
    """Capture the scene, and give it the look of the prompt. Everything stays where you built it"""

    bl_idname = "ldm3d.generate_from_scene"
    bl_label = "Generate from My Scene"
    models = ("pano",)

    def task_steps(self, context: Context) -> "Steps[Any]":
        return self.capture(context, self.settings(SceneRemixSettings, panel(context).generate))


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


CLASSES = (CaptureScene, GenerateFromScene, SwitchCaptureScene)
