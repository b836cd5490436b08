"""Making the artist's objects belong in a world: its light, its shadows, a camera and a VR landmark."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene, World
from mathutils import Matrix

from ...errors import UserError
from ...files import staged
from ...imaging.color import to_linear
from ..blender import image_files, pixels
from ..blender.context import link, metres_per_unit
from ..viewport import first_look
from ..world import children, embedded, placement
from ..world.linked import refuse_linked
from . import environment_light, shadow_preview

_PREVIOUS, _CATCHER = "ldm3d_previous_world", "ldm3d_catcher"
# The rays that must pass through the mesh to reach the World.
_LIGHT_RAYS = ("visible_diffuse", "visible_glossy", "visible_volume_scatter")
_CATCHER_RADIUS, _CATCHER_LIFT = 6.0, 0.005


def light_from_world(scene: Scene, world: Object, earlier: World | None = None) -> None:
    """Set the scene's World from the panorama: a new one, unless `earlier` was made from it.

    The previous World is kept for `restore_world`.
    """
    if is_lit_by(scene, world):
        environment_light.follow(world)
        return
    refuse_linked(world)
    is_reused = environment_light.source(earlier) == world
    lighting = earlier if earlier and is_reused else environment_light.new(world)
    restore_world(scene)
    if (previous := scene.get(_PREVIOUS)) and previous.get("world"):
        # The artist chose another World meanwhile, and the one from before that must not be lost.
        previous["world"].use_fake_user = True
    scene[_PREVIOUS] = {"world": scene.world}
    lighting[environment_light.SOURCE]["rays"] = {ray: getattr(world, ray) for ray in _LIGHT_RAYS}
    scene.world = lighting
    for ray in _LIGHT_RAYS:
        setattr(world, ray, False)


def restore_world(scene: Scene) -> None:
    """Go back to the World from before `light_from_world`, if the scene is still lit that way."""
    lighting = scene.world
    if lighting is None or not lighting.get(environment_light.SOURCE):
        return
    scene.world = scene.get(_PREVIOUS, {}).get("world")
    scene.pop(_PREVIOUS, None)
    is_in_use = any(each.world == lighting for each in bpy.data.scenes)
    if not is_in_use and (world := environment_light.source(lighting)):
        for ray, visible in lighting[environment_light.SOURCE]["rays"].items():
            setattr(world, ray, bool(visible))


def is_lit_by(scene: Scene, world: Object) -> bool:
    return environment_light.source(scene.world) == world


def add_shadow_catcher(scene: Scene, world: Object) -> Object:
    """A disc on the floor that shows only the shadows on it. Lights the scene from the world as well,
    because Cycles shows the World through a shadow catcher.
    """
    light_from_world(scene, world)
    shadow_preview.add(scene, world)
    if existing := next((obj for obj in scene.objects if obj.parent == world and obj.get(_CATCHER)), None):
        environment_light.clear_in_eevee(existing.active_material)
        return existing
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    mesh = bpy.data.meshes.new("Shadow Catcher")
    mesh.from_pydata([(np.cos(angle), np.sin(angle), 0) for angle in angles], [], [range(len(angles))])
    mesh.materials.append(environment_light.catcher_material(world))
    catcher = bpy.data.objects.new(mesh.name, mesh)
    catcher[_CATCHER] = True
    # Beside its world, so that it is shown and hidden with that stop.
    world.users_collection[0].objects.link(catcher)
    children.attach(catcher, world)
    catcher.matrix_parent_inverse = placement.local_frame(world)
    catcher.matrix_basis = Matrix.Translation((0, 0, _CATCHER_LIFT)) @ Matrix.Scale(_CATCHER_RADIUS, 4)
    catcher.is_shadow_catcher = True
    return catcher


def add_eye_camera(scene: Scene, world: Object) -> Object:
    """A new camera at the eye, looking ahead, which becomes the scene's camera."""
    camera = bpy.data.objects.new("Eye Camera", bpy.data.cameras.new("Eye Camera"))
    first_look.place_camera(camera, world)
    link(scene, camera)
    scene.camera = camera
    return camera


def save_hdri(world: Object, path: Path) -> None:
    """Write the panorama as linear OpenEXR: the true range if it has one, else with highlights expanded."""
    if path.suffix.lower() != ".exr":
        raise UserError(f"Cannot save an HDRI as {path.name}.", "Choose a name that ends in .exr.")
    if (exr := embedded.exr_image(world)) and (data := pixels.file_bytes(exr)):
        with staged(path) as partial:
            partial.write_bytes(data)
        return
    levels = to_linear(np.linspace(0, 1, 256, dtype=np.float32))
    color = levels[np.asarray(pixels.picture(embedded.color_image(world)))]
    image_files.write_exr(environment_light.expand(color, environment_light.highlight_gain(world)), path)


def has_vr_addon() -> bool:
    """Whether VR Scene Inspection is enabled."""
    return hasattr(bpy.types.Scene, "vr_landmarks")


def add_vr_landmark(scene: Any, world: Object) -> None:
    """Make VR Scene Inspection start on the floor under the eye, facing ahead."""
    if not has_vr_addon():
        raise UserError("VR Scene Inspection is not enabled.", "Enable it in Preferences > Add-ons.")
    if (index := scene.vr_landmarks.find(world.name)) < 0:
        index = len(scene.vr_landmarks)
        scene.vr_landmarks.add().name = world.name
    landmark = scene.vr_landmarks[index]
    landmark.type = "CUSTOM"
    landmark.base_pose_location = placement.floor_frame(world).translation
    landmark.base_pose_angle = placement.heading(placement.floor_frame(world))
    landmark.base_scale = 1 / metres_per_unit(scene)
    scene.vr_landmarks_selected = scene.vr_landmarks_active = index
