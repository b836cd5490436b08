import addon_utils
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from ldm3d_blender.errors import UserError
from ldm3d_blender.imaging.color import quantise, to_srgb
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.blender import image_files, pixels
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.world import lifecycle as worlds
from ldm3d_blender.scene.world import modifier
from tests.panorama import rooms
from tests.scene import stage


@pytest.fixture
def compass(scene, tmp_path):
    """A tilted room whose colour in each direction is that direction, too dim to have highlights."""
    color = quantise(to_srgb(0.3 + 0.25 * pixel_directions(128, 256)))
    folder = stage.save_place(tmp_path / "compass", color=color)
    return worlds.add_world(scene, folder, stage.sphere(tilt=rooms.tilted(9)), stage.SPHERE)


def degrees_between(*renders):
    a, b = ((each - 0.3) / np.linalg.norm(each - 0.3, axis=-1, keepdims=True) for each in renders)
    return np.degrees(2 * np.arcsin(np.linalg.norm(a - b, axis=-1) / 2))


def mesh_and_world(scene, world, folder):
    mesh = stage.render(scene, folder, (64, 32))
    world.hide_render = True
    return mesh, stage.render(scene, folder, (64, 32))


def add_ball(**placing):
    bpy.ops.mesh.primitive_ico_sphere_add(**placing)


@pytest.mark.parametrize(
    ("turn", "scale", "control"),
    [((0, 0, 0), (1, 1, 1), 0), ((0.4, -0.3, 2), (2, 2, 2), 1.1), ((0, 0.2, -1), (-1, 1.5, 1), -2.5)],
)
def test_world_and_mesh_agree_within_a_degree_after_any_move(scene, compass, tmp_path, turn, scale, control):
    staging.light_from_world(scene, compass)
    compass.name = "Renamed"
    compass.location, compass.rotation_euler, compass.scale = (4, -2, 1), turn, scale
    modifier.set_control(compass, "Rotation", control)
    modifier.set_control(compass, "Scale", 1.5)
    stage.see_all_round(staging.add_eye_camera(scene, compass))
    stage.reopen(tmp_path / "lit.blend")
    angles = degrees_between(*mesh_and_world(bpy.context.scene, bpy.data.objects["Renamed"], tmp_path))
    assert np.percentile(angles, 95) < 1


def test_the_worlds_floor_matches_the_mesh_from_a_moved_camera(scene, tmp_path):
    color = quantise(to_srgb(0.3 + 0.25 * pixel_directions(128, 256)))
    world = stage.add_place(scene, tmp_path / "room", color=color)
    staging.light_from_world(scene, world)
    world.location.x = 3
    staging.add_eye_camera(scene, world).matrix_world = Matrix.Translation((3.5, 0.3, 0.7))
    assert degrees_between(*mesh_and_world(scene, world, tmp_path)).max() < 1


def test_objects_are_lit_by_the_expanded_picture_that_is_saved(scene, tmp_path):
    color = np.full((128, 256, 3), 100, np.uint8)
    color[4:10] = 255
    world = stage.add_place(scene, tmp_path / "lamp", color=color)
    staging.save_hdri(world, tmp_path / "light.exr")
    light = pixels.raw(bpy.data.images.load(str(tmp_path / "light.exr")))[..., 0]
    assert light[7, 0] > 5 and light[64, 0] == pytest.approx(0.127, abs=0.001)
    up = pixel_directions(128, 256)[..., 2].clip(0)
    weights = up * np.sqrt(1 - up**2)
    staging.light_from_world(scene, world)
    staging.add_eye_camera(scene, world).matrix_world = Matrix.Translation((0, 0, 1))
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 0.8))
    lit = stage.render(scene, tmp_path, (16, 16), samples=64).mean()
    assert lit == pytest.approx(0.8 * (light * weights).sum() / weights.sum(), rel=0.12)


def test_white_walls_are_not_lamps(scene, tmp_path):
    world = stage.add_place(scene, tmp_path / "white", color=np.full((128, 256, 3), 255, np.uint8))
    staging.save_hdri(world, tmp_path / "light.exr")
    assert max(bpy.data.images.load(str(tmp_path / "light.exr")).pixels[:]) < 2


def test_the_light_follows_a_new_panorama_and_uses_its_true_range(scene, world, tmp_path):
    staging.light_from_world(scene, world)
    image_files.write_exr(np.full((8, 16, 3), 7, np.float32), tmp_path / "true.exr")
    worlds.replace_panorama(
        world, stage.save_place(tmp_path / "hdr", exr=tmp_path / "true.exr"), stage.sphere()
    )
    staging.add_eye_camera(scene, world)
    assert mesh_and_world(scene, world, tmp_path)[1] == pytest.approx(7, rel=1e-3)
    staging.save_hdri(world, tmp_path / "saved.exr")
    assert (tmp_path / "saved.exr").read_bytes() == (tmp_path / "true.exr").read_bytes()


def test_the_artists_world_is_kept_through_two_panoramas_and_a_save(scene, world, tmp_path):
    scene.world = bpy.data.worlds.new("Mine")
    other = stage.add_place(scene, tmp_path / "park", "park")
    for each in (world, world, other):
        staging.light_from_world(scene, each)
    assert staging.is_lit_by(scene, other) and not staging.is_lit_by(scene, world)
    stage.reopen(tmp_path / "lit.blend")
    staging.restore_world(bpy.context.scene)
    assert bpy.context.scene.world.name == "Mine"
    assert all(obj.visible_diffuse for obj in bpy.data.objects)


def test_the_sun_shines_through_the_shell(scene, world, tmp_path):
    staging.add_eye_camera(scene, world).matrix_world = Matrix.Translation((0, 0, 1))
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 0.8))
    bpy.ops.object.light_add(type="SUN", location=(0, 0, 2))
    bpy.context.object.data.energy = 30
    assert stage.render(scene, tmp_path, (8, 8), samples=4).min() > 5


def test_the_catcher_shows_a_shadow_and_nothing_else(scene, world, tmp_path):
    staging.add_eye_camera(scene, world).matrix_world = Matrix.Translation((0.3, 0.2, 1.2))
    bare = stage.render(scene, tmp_path, (32, 32))
    assert staging.add_shadow_catcher(scene, world) == staging.add_shadow_catcher(scene, world)
    assert stage.render(scene, tmp_path, (32, 32), samples=4) == pytest.approx(bare, abs=0.02)
    add_ball(radius=0.2, location=(0.3, 0.2, 0.25))
    bpy.context.object.visible_camera = False
    bpy.context.object.data.materials.append(stage.textured("Black", bpy.data.images.new("Black", 1, 1)))
    shade = stage.render(scene, tmp_path, (32, 32), samples=32) / bare
    assert shade[15:17, 15:17].mean() < 0.6 < 0.85 < shade[0].mean()


def test_a_vr_landmark_stands_on_the_floor_facing_ahead(scene, world):
    with pytest.raises(UserError, match="not enabled"):
        staging.add_vr_landmark(scene, world)
    addon_utils.enable("viewport_vr_preview")
    try:
        world.location, world.rotation_euler.z = (1, 2, 3), 0.5
        for _ in range(2):
            staging.add_vr_landmark(scene, world)
        (landmark,) = scene.vr_landmarks
        assert (*landmark.base_pose_location, landmark.base_pose_angle) == pytest.approx((1, 2, 3, 0.5))
    finally:
        addon_utils.disable("viewport_vr_preview")
