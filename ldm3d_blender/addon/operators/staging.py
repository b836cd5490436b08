"""Looking at a world, and making the artist's objects belong in it."""

from typing import Any

from bpy.types import Context

from ...errors import UserError
from .. import lazy
from .base import Action, NeedsWorld


class SceneAction(Action):
    bl_options = {"UNDO"}

    def scene(self, context: Context) -> Any:
        return context.scene


class LookFromEye(NeedsWorld, Action):
    """Stand at eye height and show the panorama's own colours. Orbiting then looks around"""

    bl_idname = "ldm3d.look_from_eye"
    bl_label = "Look from Eye"

    def act(self, context: Context) -> None:
        space: Any = context.space_data
        if getattr(space, "type", "") != "VIEW_3D":
            raise UserError("There is no 3D view here.", "Use the button in the 3D view's panel.")
        lazy.first_look.look_from_eye(space, self.world(context))
        assert context.scene
        if space.shading.type != "SOLID" and not lazy.first_look.has_true_colors(context.scene):
            self.report({"INFO"}, "For the panorama's own colours, press Scene > Use True Colours")


class UseTrueColors(SceneAction):
    """Set the scene's view transform to Standard, so that renders show the panorama as a headset will"""

    bl_idname = "ldm3d.use_true_colors"
    bl_label = "Use True Colours"

    def act(self, context: Context) -> None:
        lazy.first_look.use_true_colors(self.scene(context))


class LightFromWorld(NeedsWorld, SceneAction):
    """Light your objects with the panorama, and let them reflect it. Your own World is kept"""

    bl_idname = "ldm3d.light_from_world"
    bl_label = "Light from Panorama"

    def act(self, context: Context) -> None:
        lazy.staging.light_from_world(self.scene(context), self.world(context))
        lazy.first_look.preview_scene_light()


class RestoreWorld(SceneAction):
    """Go back to the World that the scene had before"""

    bl_idname = "ldm3d.restore_world"
    bl_label = "Restore My World"

    def act(self, context: Context) -> None:
        lazy.staging.restore_world(self.scene(context))


class AddShadowCatcher(NeedsWorld, SceneAction):
    """Let your objects cast shadows on the world, from its main light. Also lights the scene from it"""

    bl_idname = "ldm3d.add_shadow_catcher"
    bl_label = "Add Shadow Catcher"

    def act(self, context: Context) -> None:
        lazy.staging.add_shadow_catcher(self.scene(context), self.world(context))
        lazy.first_look.preview_scene_light()
        # Solid view shows no shadows.
        shading: Any = getattr(context.space_data, "shading", None)
        if shading and shading.type == "SOLID":
            shading.type = "MATERIAL"


class AddEyeCamera(NeedsWorld, SceneAction):
    """Add a camera at the eye, and make it the scene's camera"""

    bl_idname = "ldm3d.add_eye_camera"
    bl_label = "Add Camera at Eye"

    def act(self, context: Context) -> None:
        lazy.staging.add_eye_camera(self.scene(context), self.world(context))


class AddVrLandmark(NeedsWorld, SceneAction):
    """Make VR Scene Inspection start on the floor under the eye"""

    bl_idname = "ldm3d.add_vr_landmark"
    bl_label = "Add VR Landmark"

    def act(self, context: Context) -> None:
        lazy.staging.add_vr_landmark(self.scene(context), self.world(context))


CLASSES = (
    LookFromEye,
    UseTrueColors,
    LightFromWorld,
    RestoreWorld,
    AddShadowCatcher,
    AddEyeCamera,
    AddVrLandmark,
)
