"""Making sure that nothing spoils the first look at a world, without touching the artist's own choices."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene, SpaceView3D
from mathutils import Matrix, Vector

from ..blender.context import SURFACES, metres_per_unit, scene_of, view_layer, viewports
from ..lighting import environment_light
from ..world import mesh_object, placement
from ..world.state import is_world
from . import masks

LENS = 20.0
# Room for Scale and Far Distance to grow before the sky is clipped.
_CLIP_MARGIN = 10.0
# The viewport orbits a point this far ahead of the eye, which feels like turning the head.
_ORBIT_RADIUS = 0.01
# Metres. The frame of a camera at the eye is drawn this small, and nothing nearer than the clip is drawn.
_CAMERA_SIZE, _NEAR_CLIP = 0.01, 0.05
_STARTUP_PLACES = {"MESH": (0, 0, 0), "LIGHT": (4.0762, 1.0055, 5.9039), "CAMERA": (7.3589, -6.9258, 4.9583)}


def is_fresh(scene: Scene) -> bool:
    """Whether this is an unsaved startup scene: its cube, light and camera, or fewer, as they came."""
    kinds = [obj.type for obj in scene.objects]
    view: Any = scene.view_settings
    return (
        not bpy.data.filepath
        and len(bpy.data.scenes) == 1
        and (view.view_transform, view.look, view.exposure, view.gamma)
        in (("AgX", "None", 0, 1), ("Standard", "None", 0, 1))
        and len(kinds) == len(set(kinds))
        and all(_is_startup_object(obj) for obj in scene.objects)
    )


def prepare(scene: Scene, world: Object) -> list[str]:
    """Set up a fresh file around its first world. Returns what was changed, a phrase each."""
    changes = []
    for obj in [obj for obj in scene.objects if _is_startup_object(obj)]:
        if obj.type == "CAMERA":
            place_camera(obj, world)
            changes.append("moved the camera to the eye")
        else:
            changes.append(f"removed the default {'cube' if obj.type == 'MESH' else 'light'}")
            bpy.data.objects.remove(obj)
    if not has_true_colors(scene):
        use_true_colors(scene)
        changes.append("set the view transform to Standard")
    if spaces := viewports().values():
        for space in spaces:
            look_from_eye(space, world)
        changes.append("set the viewports to look from the eye")
    return changes


def obstacles(scene: Scene, world: Object) -> list[str]:
    """What spoils the look of `world` in this scene, a sentence each. Changes nothing."""
    found = []
    if not has_true_colors(scene):
        found.append("The scene's colour management changes the panorama's colours.")
    reach, camera = placement.reach(world), scene.camera
    lens: Any = camera.data if camera and camera.type == "CAMERA" else None
    if (
        camera
        and lens
        and lens.clip_end < reach + (camera.matrix_world.translation - placement.eye(world)).length
    ):
        found.append(f"The camera's Clip End of {lens.clip_end:g} m cuts off the distance.")
    shown = [obj for obj in scene.objects if obj != world and obj.visible_get(view_layer=view_layer(scene))]
    found += [f"{obj.name} stands where the eye is." for obj in shown if _is_in_the_way(obj, world)]
    return found


def use_true_colors(scene: Scene) -> None:
    view: Any = scene.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
    view.use_curve_mapping = False


def look_from_eye(space: SpaceView3D, world: Object, direction: Vector | None = None) -> None:
    """Look from the eye, ahead or along `direction`, in true colours. Orbiting then looks around."""
    pose, view = placement.looking_ahead(world), space.region_3d
    assert view is not None
    if direction:
        pose = Matrix.LocRotScale(pose.translation[:], direction.to_track_quat("-Z", "Y"), None)
    scene = scene_of(world)
    unit = metres_per_unit(scene)
    view.view_perspective = "PERSP"
    view.view_rotation = pose.to_quaternion()
    view.view_distance = _ORBIT_RADIUS / unit
    view.view_location = pose @ Vector((0, 0, -view.view_distance))
    # A viewport's sensor is twice as wide as a camera's.
    space.lens = 2 * LENS
    space.clip_end = max(space.clip_end, 2 * placement.reach(world))
    space.clip_start = _NEAR_CLIP / unit
    if any(_frames_the_eye(obj, pose.translation, space.clip_start) for obj in scene.objects):
        space.show_object_viewport_camera = False
    _shade(space.shading, scene)
    # The grid lies exactly on the floor and flickers through it.
    overlay: Any = space.overlay
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_relationship_lines = False


def _shade(shading: Any, scene: Scene) -> None:
    """Material Preview alone shows an unlit world around lit props, but it obeys the view transform.

    So a world with no props, under a transform that drains it, gets flat Solid shading, which is exact.
    """
    if shading.type in ("WIREFRAME", "SOLID") and not masks.is_painting(scene):
        shading.type, shading.light, shading.color_type = "SOLID", "FLAT", "TEXTURE"
        shown = (obj for obj in scene.objects if obj.visible_get(view_layer=view_layer(scene)))
        has_props = any(obj.type in SURFACES and not (is_world(obj) or obj.hide_render) for obj in shown)
        if has_props or has_true_colors(scene):
            shading.type = "MATERIAL"
    if environment_light.source(scene.world):
        shading.use_scene_world = True


def preview_scene_light() -> None:
    """Have Material Preview light props with the scene's World, not with a studio's."""
    for space in viewports().values():
        shading: Any = space.shading
        shading.use_scene_world = True


def _frames_the_eye(obj: Object, eye: Vector, near_clip: float) -> bool:
    """Whether `obj` is a camera at the eye whose wireframe reaches past the clip."""
    lens: Any = obj.data
    distance = (obj.matrix_world.translation - eye).length
    return obj.type == "CAMERA" and distance < lens.display_size > near_clip / 2


def place_camera(camera: Object, world: Object) -> None:
    lens: Any = camera.data
    camera.matrix_world = placement.looking_ahead(world)
    lens.lens, lens.display_size = LENS, _CAMERA_SIZE / metres_per_unit(scene_of(world))
    lens.clip_end = max(1000.0, _CLIP_MARGIN * placement.reach(world))


def has_true_colors(scene: Scene) -> bool:
    view: Any = scene.view_settings
    chosen = (view.view_transform, view.look, view.exposure, view.gamma, view.use_curve_mapping)
    return chosen == ("Standard", "None", 0, 1, False)


def _is_startup_object(obj: Object) -> bool:
    """By what it is, since its name depends on Blender's language."""
    place, data = _STARTUP_PLACES.get(obj.type), obj.data
    if place is None or obj.mode != "OBJECT" or obj.modifiers or obj.constraints or obj.animation_data:
        return False
    if not np.allclose(obj.location[:], place, atol=1e-3) or obj.scale[:] != (1, 1, 1):
        return False
    if isinstance(data, bpy.types.Mesh):
        is_cube = len(data.vertices) == 8 and np.allclose(np.abs(mesh_object.positions(data)), 1, atol=1e-4)
        return is_cube and not any(obj.rotation_euler[:]) and _has_startup_material(obj)
    if isinstance(data, bpy.types.Camera):
        return data.lens == 50
    return isinstance(data, bpy.types.PointLight) and data.energy == 1000 and data.color[:] == (1, 1, 1)


def _has_startup_material(cube: Object) -> bool:
    tree: Any = cube.active_material.node_tree if cube.active_material else None
    if tree is None or len(cube.material_slots) != 1 or len(tree.nodes) != 2:
        return False
    shaders = [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]
    return any(np.allclose(node.inputs["Base Color"].default_value[:3], 0.8) for node in shaders)


def _is_in_the_way(obj: Object, world: Object) -> bool:
    # What is never rendered, such as a guide, may well stand around the eye.
    if obj.type != "MESH" or obj.hide_render:
        return False
    point = np.array(obj.matrix_world.inverted_safe() @ placement.eye(world))
    corners = np.array([corner[:] for corner in obj.bound_box])
    return bool(((corners.min(axis=0) < point) & (point < corners.max(axis=0))).all())
