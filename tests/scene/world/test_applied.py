"""A world whose transform or modifier the artist has applied behaves as it did before."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from ldm3d_blender.imaging.color import quantise, to_srgb
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.viewport import paint_map
from ldm3d_blender.scene.world import lifecycle as worlds
from ldm3d_blender.scene.world import mesh_object, modifier, placement
from ldm3d_blender.settings import ExportSettings
from tests.gltf import read_gltf, validate
from tests.scene import stage
from tests.scene.export.exporting import export
from tests.scene.stage import LAYERED, layered, sphere

WAYS = {
    "transform": lambda: bpy.ops.object.transform_apply(),
    "origin": lambda: bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY", center="BOUNDS"),
    "modifier": lambda: bpy.ops.object.modifier_apply(modifier="LDM3D World"),
    "both": lambda: (WAYS["modifier"](), WAYS["transform"]()),
}


@pytest.fixture
def world(scene, tmp_path):
    """A room whose colour in each direction is that direction."""
    color = quantise(to_srgb(0.3 + 0.25 * pixel_directions(128, 256)))
    return stage.add_place(scene, tmp_path / "room", color=color)


@pytest.fixture(params=WAYS)
def apply(world, request):
    world.location, world.rotation_euler.z, world.scale = (7, -4, 1), 2, (1.5, 1.5, 1.2)
    if request.param in ("modifier", "both"):
        modifier.set_control(world, "Scale", 2)
        modifier.set_control(world, "Rotation", 0.7)
    stage.activate(world)
    bpy.context.view_layer.update()
    return WAYS[request.param]


def with_the_extension(action):
    bpy.ops.preferences.addon_enable(module="ldm3d_blender")
    try:
        action()
        bpy.context.view_layer.update()
    finally:
        bpy.ops.preferences.addon_disable(module="ldm3d_blender")


def in_the_scene(world):
    points, matrix = stage.evaluated(world), np.array(world.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def placed(frame, mesh):
    return (mesh.directions * mesh.distances[:, None] + (0, 0, 1.6)) @ frame[:3, :3].T + frame[:3, 3]


def test_the_eye_and_the_directions_stay_even_in_edit_mode(world, apply):
    def seen():
        return np.array([placement.eye(world), placement.panorama_direction(world, Vector((1, 2, 0.5)))])

    before = seen()
    apply()
    assert seen() == pytest.approx(before, abs=1e-3)
    bpy.ops.object.mode_set(mode="EDIT")
    assert seen() == pytest.approx(before, abs=1e-3)


def test_a_dome_that_was_applied_keeps_its_eye(world):
    modifier.set_control(world, "Depth Strength", 0)
    modifier.set_control(world, "Scale", 3)
    stage.activate(world)
    WAYS["modifier"]()
    assert placement.eye(world)[:] == pytest.approx((0, 0, 4.8), abs=0.01)


def test_new_depth_and_new_meshes_land_in_the_same_place(world, apply, tmp_path):
    frame = np.array(placement.floor_frame(world))
    apply()
    worlds.replace_panorama(world, stage.save_place(tmp_path / "other", seed=1), sphere(seed=1))
    assert in_the_scene(world) == pytest.approx(placed(frame, sphere(seed=1)), abs=2e-3)
    worlds.replace_mesh(world, layered(seed=1), LAYERED)
    assert in_the_scene(world) == pytest.approx(placed(frame, layered(seed=1)), abs=5e-3)
    assert not mesh_object.is_edited(world)


def test_a_mirrored_world_is_rebuilt_facing_inward(world):
    world.scale.x = -1
    stage.activate(world)
    WAYS["transform"]()
    worlds.replace_mesh(world, layered(), LAYERED)
    facing = [face.normal.dot(face.center - Vector((0, 0, 1.6))) for face in world.data.polygons]
    assert np.mean(np.array(facing) < 0) > 0.99


def test_a_mask_is_painted_where_the_brush_is(world, apply):
    def painted_at():
        paint_map.add(world.data)
        return np.array([each.vector[:] for each in world.data.uv_layers.active.uv])

    before = painted_at()
    apply()
    off_the_poles = np.abs(before[:, 1] - 0.5) < 0.45
    assert painted_at()[off_the_poles] == pytest.approx(before[off_the_poles], abs=1e-3)


def test_depth_controls_still_work_about_the_eye(world):
    world.location, world.rotation_euler, world.scale = (7, -4, 1), (0.2, 0, 2), (3, 3, 2)
    modifier.set_control(world, "Depth Strength", 0.3)
    modifier.set_control(world, "Far Distance", 2.5)
    stage.activate(world)
    before = in_the_scene(world)
    with_the_extension(WAYS["transform"])
    assert in_the_scene(world) == pytest.approx(before, abs=1e-3)


def test_the_light_follows_by_itself(scene, world, apply, tmp_path):
    staging.light_from_world(scene, world)
    with_the_extension(apply)
    stage.see_all_round(staging.add_eye_camera(scene, world))
    mesh = stage.render(scene, tmp_path, (64, 32))
    world.hide_render = True
    # A degree changes the colour by 0.004.
    assert np.percentile(np.abs(stage.render(scene, tmp_path, (64, 32)) - mesh), 95) < 0.004


def test_a_new_catcher_lies_under_the_eye(scene, world, apply):
    apply()
    catcher = staging.add_shadow_catcher(scene, world)
    bpy.context.view_layer.update()
    assert catcher.matrix_world.translation[:] == pytest.approx((7, -4, 1), abs=0.02)


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_visitor_to_the_export_starts_under_the_eye(scene, world, apply, tmp_path, is_rebuilt):
    eye, points = placement.eye(world), placed(np.array(placement.floor_frame(world)), layered())
    apply()
    if is_rebuilt:
        worlds.replace_mesh(world, layered(), LAYERED)
    export(scene, tmp_path / "world.glb", ExportSettings(collision=True), {world: layered()})
    validate(tmp_path / "world.glb")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "world.glb"))
    (node,) = (each for each in read_gltf(tmp_path / "world.glb")["nodes"] if each["name"] == "Café")
    imported, above = bpy.data.objects["Café"], Vector((0, 0, node["extras"]["ldm3d"]["eye_height"]))
    assert imported.matrix_world.translation[:] == pytest.approx((7, -4, 1), abs=1e-3)
    assert (imported.matrix_world @ above)[:] == pytest.approx(eye[:], abs=1e-3)
    for extreme in (np.min, np.max):
        assert extreme(in_the_scene(imported), axis=0) == pytest.approx(extreme(points, axis=0), abs=5e-3)
    assert len(bpy.data.objects["Café_collider-colonly"].data.polygons) > 3900
