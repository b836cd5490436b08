import bpy
import numpy as np
import pytest
from mathutils import Vector

from ldm3d_blender.panorama import sphere
from ldm3d_blender.scene.blender import image_files, pixels
from ldm3d_blender.scene.lighting import environment_light, shadow_preview, staging
from ldm3d_blender.scene.world import modifier
from tests.scene import stage

WINDOW = Vector((0.8, 0, 0.6))


@pytest.fixture
def lit(scene, tmp_path):
    """A grey room with one white window, high on the right."""
    color = np.full((128, 256, 3), 120, np.uint8)
    color[sphere.pixel_directions(128, 256) @ WINDOW > 0.98] = 255
    return stage.add_place(scene, tmp_path / "room", color=color)


def shade(*spots):
    """The previewed light at these spots on the floor, from 0 to 1."""
    picture = pixels.raw(bpy.data.materials["Shadows"].node_tree.nodes["Shadows"].image)[..., 0]
    return picture[sphere.pixel_indices(np.array([(*spot, -1.6) for spot in spots]), picture.shape)]


def test_the_main_light_is_the_window_and_turns_with_the_world(lit):
    assert environment_light.main_light(lit).angle(WINDOW) < 0.1
    modifier.set_control(lit, modifier.ROTATION, np.pi / 2)
    assert environment_light.main_light(lit).angle((0, 0.8, 0.6)) < 0.1


def test_a_true_sun_outweighs_a_wide_white_sky(scene, tmp_path):
    rays = sphere.pixel_directions(256, 512)
    color = np.where(rays[..., :1] < 0, 1.5, 0.2).repeat(3, axis=2).astype(np.float32)
    color[rays @ WINDOW > 0.9995] = 5000
    image_files.write_exr(color, tmp_path / "sky.exr")
    world = stage.add_place(scene, tmp_path / "sunny", exr=tmp_path / "sky.exr")
    assert environment_light.main_light(world).angle(WINDOW) < 0.05


def test_a_prop_casts_away_from_the_light_and_bare_floor_stays_clean(scene, lit):
    staging.add_shadow_catcher(scene, lit)
    assert (shade((0, 1), (1, 0)) == 1).all() and not scene.objects["Shadows"].data.polygons
    bpy.ops.mesh.primitive_cube_add(size=0.4, location=(0, 0.8, 0.2))
    shadow_preview.update(scene)
    behind, before, far = shade((-0.4, 0.8), (0.4, 0.8), (0, -1))
    assert behind < before - 0.2 and far == 1
    inventory = stage.inventory()
    shadow_preview.update(scene)
    assert stage.inventory() == inventory
    bpy.context.object.location.y = -1
    shadow_preview.update(scene)
    moved, left = shade((-0.4, -1), (-0.4, 0.8))
    assert moved == pytest.approx(behind, abs=0.08) and left == 1
