import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.scene.viewport import first_look
from ldm3d_blender.scene.world.modifier import set_control
from tests.scene import stage

WORK = {
    "moved cube": lambda data: setattr(data.objects["Cube"], "location", (1, 0, 0)),
    "modelled cube": lambda data: setattr(data.meshes["Cube"].vertices[0], "co", (2, 2, 2)),
    "modifier": lambda data: data.objects["Cube"].modifiers.new("Bevel", "BEVEL"),
    "material": lambda data: data.materials["Material"].node_tree.nodes.new("ShaderNodeTexNoise"),
    "lamp": lambda data: setattr(data.lights[0], "energy", 10),
    "new object": lambda data: bpy.ops.mesh.primitive_monkey_add(),
    "exposure": lambda data: setattr(data.scenes[0].view_settings, "exposure", 1),
}


@pytest.mark.parametrize("work", WORK)
def test_any_work_ends_freshness(startup, work):
    assert first_look.is_fresh(startup)
    WORK[work](bpy.data)
    assert not first_look.is_fresh(startup)


def test_an_emptied_scene_is_fresh_until_it_is_saved(startup, tmp_path):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    assert first_look.is_fresh(startup)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mine.blend"))
    assert not first_look.is_fresh(startup)


def test_a_prepared_file_renders_true_colours_out_to_the_sky(startup, tmp_path):
    world = stage.add_place(startup, tmp_path / "park", "park")
    assert len(first_look.prepare(startup, world)) == 5
    assert sorted(obj.type for obj in startup.objects) == ["CAMERA", "MESH"]
    assert first_look.obstacles(startup, world) == []
    stage.see_all_round(startup.camera)
    stage.render(startup, tmp_path, (256, 128))
    startup.render.image_settings.file_format = "PNG"
    bpy.data.images["Render Result"].save_render(str(tmp_path / "shown.png"))
    shown = np.asarray(Image.open(tmp_path / "shown.png").convert("RGB"), float)
    assert np.abs(shown - stage.place("park")[0]).mean() < 2


def test_the_viewport_orbits_about_the_eye(startup, tmp_path):
    world = stage.add_place(startup, tmp_path / "park", "park")
    world.location, world.rotation_euler.z = (5, 0, 1), np.pi / 2
    set_control(world, "Scale", 20)
    (space,) = (area.spaces.active for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    first_look.look_from_eye(space, world)
    view = space.region_3d
    assert view.view_location[:] == pytest.approx((5, 0, 33), abs=0.02)
    assert -np.array(view.view_rotation.to_matrix().col[2]) == pytest.approx((-1, 0, 0), abs=1e-5)
    assert view.view_distance < 0.02 and space.clip_end > 1800


def test_obstacles_are_named_and_left_alone(startup, tmp_path):
    bpy.data.objects["Cube"].scale = (2, 2, 2)
    world = stage.add_place(startup, tmp_path / "park", "park")
    set_control(world, "Far Distance", 500)
    bpy.context.view_layer.update()
    found = first_look.obstacles(startup, world)
    assert [word in line for word, line in zip(("colour", "Clip End", "Cube"), found, strict=True)] == [
        True
    ] * 3
    assert (startup.view_settings.view_transform, len(startup.objects)) == ("AgX", 4)


def test_no_camera_frame_crosses_the_view_and_props_are_lit(startup, tmp_path):
    world = stage.add_place(startup, tmp_path / "room")
    first_look.prepare(startup, world)
    (space,) = (area.spaces.active for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    frame = np.linalg.norm(startup.camera.data.view_frame(scene=startup), axis=1).max()
    assert frame * startup.camera.data.display_size + 2 * space.region_3d.view_distance < space.clip_start
    assert space.show_object_viewport_camera and space.shading.type == "MATERIAL"
    startup.camera.data.display_size = 1
    first_look.look_from_eye(space, world)
    assert not space.show_object_viewport_camera


def test_under_agx_the_world_is_shown_exactly_unless_there_are_props_to_light(scene, world):
    (space,) = (area.spaces.active for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    first_look.look_from_eye(space, world)
    assert (space.shading.type, space.shading.light) == ("SOLID", "FLAT")
    bpy.ops.mesh.primitive_monkey_add()
    first_look.look_from_eye(space, world)
    assert space.shading.type == "MATERIAL"
