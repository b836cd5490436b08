import bpy
import numpy as np
import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.world import destination, mesh_object, naming, placement
from ldm3d_blender.scene.world.destination import Destination
from tests.scene import stage


def arrive(folder, **changes):
    scene = destination.current_scene()
    world = stage.add_place(scene, folder, **changes)
    destination.settle(scene, world)
    return world, destination.make_way(scene, world)


def test_a_result_goes_to_the_scene_and_the_cursor_that_asked(scene, tmp_path):
    scene[destination.AT_CURSOR], scene.cursor.location = True, (4, 5, 0)
    asked = Destination.here()
    scene.name, scene.cursor.location = "Renamed", (0, 0, 0)
    bpy.context.window.scene = bpy.data.scenes.new("Scene")
    with asked.entered():
        world, _ = arrive(tmp_path / "room")
    assert (world.users_scene, world.location[:]) == ((scene,), (4, 5, 0))
    assert destination.current_scene() != scene


def test_a_world_arrives_true_to_scale_in_centimetres(scene, tmp_path):
    scene.unit_settings.scale_length, scene.cursor.location = 0.01, (7, 7, 7)
    first, _ = arrive(tmp_path / "first")
    assert placement.eye(first)[:] == pytest.approx((0, 0, 160))
    first.location.x = 50
    assert "Hid" in arrive(tmp_path / "second")[1][0]


def test_the_same_place_is_judged_by_the_eyes(scene, world, tmp_path):
    world.location.x = 20
    stage.activate(world)
    bpy.ops.object.transform_apply()
    second, changes = arrive(tmp_path / "second")
    assert changes == []
    scene.cursor.location = (9, 9, 0)
    bpy.ops.object.origin_set(type="ORIGIN_CURSOR")
    arrive(tmp_path / "third")
    assert (world.visible_get(), second.visible_get()) == (True, False)


def test_a_world_that_is_unhidden_renders_again(world, tmp_path):
    arrive(tmp_path / "second")
    bpy.ops.preferences.addon_enable(module="ldm3d_blender")
    try:
        bpy.context.view_layer.update()
        assert world.hide_render
        world.hide_set(False)
        bpy.context.view_layer.update()
        assert not world.hide_render
    finally:
        bpy.ops.preferences.addon_disable(module="ldm3d_blender")


@pytest.mark.parametrize("scale", [(100, 100, 100), (0.01, 0.02, 0.01), (-1, 1, 1)])
def test_applying_a_transform_is_no_edit_but_a_millimetre_is(world, scale):
    world.location, world.rotation_euler, world.scale = np.multiply(scale, (40, -4, 1)), (0.1, 0, 2), scale
    stage.activate(world)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY", center="BOUNDS")
    assert not mesh_object.is_edited(world)
    world.data.vertices[-1].co.x += 0.001 * max(scale)
    assert mesh_object.is_edited(world)


def test_a_linked_world_refuses_changes_that_would_be_lost(world, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {world})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Café"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    with pytest.raises(UserError, match="Make Local"):
        staging.light_from_world(bpy.context.scene, loaded.objects[0])


@pytest.mark.parametrize("prompt", ["Kitchen  at dawn", "Kitchen " + "très secrète " * 9])
def test_a_name_that_was_taken_from_the_prompt_is_known(scene, tmp_path, prompt):
    world = stage.add_place(scene, tmp_path / "room", origin=Origin("generate", "", prompt))
    assert naming.is_named_after_prompt(world) and naming.is_named_after_prompt(world.copy())
    world.name = "Kitchen"
    assert not naming.is_named_after_prompt(world)
