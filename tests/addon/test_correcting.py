"""Guides, regions and the stored shape, through the operators."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from ldm3d_blender.addon import following, session
from ldm3d_blender.api import worlds
from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.scene.blender.context import viewports
from ldm3d_blender.scene.guides import corrections, objects
from ldm3d_blender.scene.viewport import first_look, masks
from ldm3d_blender.scene.world import embedded, modifier, placement, state
from ldm3d_blender.scene.world.lifecycle import add_world
from ldm3d_blender.settings import MeshSettings
from tests.gltf import read_gltf
from tests.panorama import rooms
from tests.released.stored import FILES
from tests.scene import stage
from tests.waiting import wait_until

ldm3d = bpy.ops.ldm3d
WEST, EAST, NORTH = (
    rooms.room().shapes[2].high[0],
    rooms.room().shapes[3].low[0],
    rooms.room().shapes[5].low[1],
)


@pytest.fixture
def room(scene, tmp_path):
    made = add_world(scene, stage.save_place(tmp_path / "room"), stage.sphere(), MeshSettings("sphere", 5000))
    stage.activate(made)
    return made


def world():
    return bpy.data.objects["Café"]


def north(obj=None):
    """Where the wall ahead stands, above the furniture."""
    x, y, z = stage.evaluated(obj or world()).T
    return float(np.median(y[(y > 2.2) & (abs(x) < 2) & (z > 1.2) & (z < 2.3)]))


def plane(y):
    bpy.ops.mesh.primitive_plane_add(
        size=1, location=((WEST + EAST) / 2, y, 1.35), rotation=(np.pi / 2, 0, 0)
    )
    bpy.context.object.scale = (EAST - WEST, 2.7, 1)
    return bpy.context.object


def drag_north_wall(guide, metres):
    for vertex in guide.data.vertices:
        vertex.co.y += metres * (vertex.co.y > 0)
    guide.data.update()


def finish_tasks():
    wait_until(lambda: session.advance() or not session.runner.tasks)


def test_a_guide_moves_its_wall_and_can_be_released(room):
    guide = plane(NORTH + 0.5)
    placed = guide.matrix_basis.copy()
    ldm3d.use_as_guide()
    assert north() == pytest.approx(NORTH + 0.5, abs=0.01)
    assert (guide.display_type, guide.hide_render, guide.parent) == ("WIRE", True, room)

    room.location.x, room.rotation_euler.z = 50, 1
    modifier.set_control(room, "Rotation", 0.5)
    modifier.set_control(room, "Scale", 2)
    bpy.context.view_layer.update()
    assert not corrections.is_behind(room)
    assert guide.matrix_world.to_scale().y == pytest.approx(5.4)
    room.location.x = room.rotation_euler.z = 0
    modifier.set_control(room, "Rotation", 0)
    modifier.set_control(room, "Scale", 1)

    ldm3d.remove_correction(guide=guide.name)
    assert north() == pytest.approx(NORTH, abs=0.01)
    assert (guide.display_type, guide.hide_render, guide.parent) == ("TEXTURED", False, None)
    assert np.allclose(guide.matrix_basis, placed, atol=1e-5)


def test_a_fitted_room_survives_saving_layers_another_panorama_and_export(room, tmp_path):
    ldm3d.fit_room()
    guide = bpy.context.view_layer.objects.active
    assert len(guide.data.vertices) == 8
    drag_north_wall(guide, 0.6)
    ldm3d.make_sky(look=(90, 5, 20))
    stage.reopen(tmp_path / "room.blend")
    ldm3d.rebuild(mesh="layered")
    session.run(
        worlds.swap(
            world(),
            stage.save_place(tmp_path / "next", origin=Origin("upscale", parent="room", keeps_shape=True)),
        )
    )
    assert north() == pytest.approx(NORTH + 0.6, abs=0.02)
    assert stage.evaluated(world())[:, 0].max() > 80

    before = worlds.building.fingerprint(world())
    drag_north_wall(bpy.data.objects["Room Guide"], -1.2)
    assert worlds.building.fingerprint(world()) != before
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    ldm3d.export(filepath=str(tmp_path / "room.glb"), target="quest2")
    gltf = read_gltf(tmp_path / "room.glb")
    assert len(gltf["meshes"]) == 1
    x, z, back = gltf.positions("Café").T
    assert np.median(-back[(back < -2.2) & (abs(x) < 2) & (z > 1.2) & (z < 2.3)]) == pytest.approx(
        NORTH - 0.6, abs=0.02
    )


def test_the_world_follows_an_edit_by_itself_but_never_fights_undo(room):
    plane(NORTH + 0.3)
    ldm3d.use_as_guide()
    bpy.ops.ed.undo_push(message="Guide")
    bpy.data.objects["Plane"].location.y += 0.4
    bpy.context.view_layer.update()
    bpy.ops.ed.undo_push(message="Move")
    following.follow()
    finish_tasks()
    assert north() == pytest.approx(NORTH + 0.7, abs=0.01)
    bpy.ops.ed.undo()
    following.follow()
    assert not session.runner.tasks
    assert north() == pytest.approx(NORTH + 0.3, abs=0.01)

    stage.activate(bpy.data.objects["Plane"])
    bpy.ops.object.delete()
    following.follow()
    finish_tasks()
    assert north() == pytest.approx(NORTH, abs=0.01)


def test_a_correction_is_one_undo_step(room):
    bpy.ops.ed.undo_push(message="Before")
    ldm3d.fit_room(in_background=True)
    assert not objects.guides_of(room)
    finish_tasks()
    assert objects.guides_of(world())
    assert not corrections.is_behind(world())
    bpy.ops.ed.undo()
    assert "Room Guide" not in bpy.data.objects
    assert not corrections.is_behind(world())


def test_a_copy_and_an_appended_world_keep_their_guides(room, scene, tmp_path):
    plane(NORTH + 0.5)
    ldm3d.use_as_guide()
    scene.collection.objects.link(copy := room.copy())
    copy.location.x = 100
    assert not corrections.is_behind(copy)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "room.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=str(tmp_path / "room.blend" / "Object"), filename="Café")
    assert len(objects.guides_of(world())) == 1
    assert not corrections.is_behind(world())


@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_copy_keeps_a_moved_wall_when_the_original_is_deleted(room, scene, tmp_path, is_noticed):
    ldm3d.fit_room()
    (guide,) = objects.guides_of(room)
    for vertex in guide.data.vertices:
        vertex.co.y += 0.6 * (vertex.co.y > NORTH - 0.3)
    ldm3d.follow_guides()
    scene.collection.objects.link(copy := room.copy())
    if is_noticed:
        bpy.context.view_layer.update()
        assert objects.guides_of(copy) != [guide] == objects.guides_of(room)
        bpy.data.objects.remove(guide)
    bpy.data.objects.remove(room)
    assert not corrections.is_behind(copy)
    ldm3d.export(filepath=str(tmp_path / "copy.glb"), target="quest2", mesh="sphere")
    assert [each.parent for each in objects.guides_of(copy)] == [copy]
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "copy.glb"))
    exported = next(each for each in bpy.context.selected_objects if each.type == "MESH")
    assert north(exported) == pytest.approx(north(copy), abs=0.02) == pytest.approx(NORTH + 0.6, abs=0.06)


def test_the_eye_camera_and_the_view_stay_at_the_eye(room, scene):
    ldm3d.add_eye_camera()
    space = next(iter(viewports().values()))
    first_look.look_from_eye(space, room)
    modifier.set_control(room, modifier.ROTATION, 1.0)
    ldm3d.scale_from_length(start=(0, 0, 0), end=(0, 0, 1), length=2)
    bpy.context.view_layer.update()
    assert np.allclose(scene.camera.matrix_world, placement.looking_ahead(room), atol=1e-4)
    assert (space.region_3d.view_location - Vector((0, 0, 3.2))).length < 0.02
    assert bpy.data.objects["Camera"].location.x == pytest.approx(7.36, abs=0.01)


def test_a_painted_region_is_set_to_a_distance_in_the_scenes_units(room):
    room.scale = (2, 2, 2)
    ldm3d.rebuild()
    before = stage.evaluated(room)
    with pytest.raises(RuntimeError, match="No mask"):
        ldm3d.flatten(use_mask=True)
    stage.paint(masks.new_mask_image(room), (1, 0, 0))
    ldm3d.set_distance(use_mask=True, distance=20)
    reach = np.linalg.norm(stage.evaluated(room) - (0, 0, 1.6), axis=1)
    assert np.median(reach[stage.evaluated(room)[:, 2] > 1.6]) == pytest.approx(10, rel=0.05)
    ldm3d.remove_correction()
    assert np.array_equal(stage.evaluated(room), before)


def test_a_known_length_scales_the_world(room):
    ldm3d.scale_from_length(start=Vector((0, NORTH, 0)), end=Vector((0, NORTH, 2.7)), length=3.0)
    assert stage.evaluated(room)[:, 2].max() == pytest.approx(3, abs=0.01)
    with pytest.raises(RuntimeError, match="unit"):
        ldm3d.scale_from_length(start=(0, 0, 0), end=(0, 0, 2), length=2000)


def test_an_edited_layered_mesh_is_not_replaced_by_a_correction(room):
    ldm3d.rebuild(mesh="layered")
    room.data.vertices[5].co.z += 0.2
    with pytest.raises(RuntimeError, match="edited"):
        ldm3d.flatten(look=(0, 0, 30))
    assert not corrections.regions_of(room)


def test_paint_on_the_depth_moves_only_what_is_painted(room):
    ldm3d.rebuild()
    before, depth = stage.evaluated(room), state.state(room)["depth"]
    values = np.array(depth.pixels[:], np.float32).reshape(128, 256, 4)
    values[56:72, 120:136, :3] = 2 / 65.535
    depth.pixels.foreach_set(values.ravel())
    ldm3d.rebuild()
    after = stage.evaluated(room) - (0, 0, 1.6)
    reach = np.linalg.norm(after, axis=1)
    assert reach[after[:, 1] / reach > 0.99] == pytest.approx(2, abs=0.02)
    is_elsewhere = after[:, 1] / reach < 0.95
    assert np.array_equal(stage.evaluated(room)[is_elsewhere], before[is_elsewhere])
    shape = embedded.shape_file(room)
    depth.pack()
    ldm3d.rebuild()
    assert embedded.shape_file(room) == shape


def test_a_saved_file_holds_no_models_path(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(FILES / "worlds.blend"))
    assert b"secret" in state.state(bpy.data.objects["Sphere"])["record"]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "again.blend"), compress=False)
    assert b"secret" not in (tmp_path / "again.blend").read_bytes()
    panel = bpy.context.scene.ldm3d
    assert (panel.generate.quality, panel.export.target, panel.mesh.mesh) == ("draft", "quest2", "sphere")


def exported_north(path, **settings):
    ldm3d.export(filepath=str(path), target="quest2", **settings)
    x, z, back = read_gltf(path).positions("Café").T
    return np.median(-back[(back < -2.2) & (abs(x) < 2) & (z > 1.2) & (z < 2.3)])


def test_a_mesh_that_already_fits_the_target_still_follows_its_guide_into_an_export(room, tmp_path):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    guide = plane(NORTH + 0.2)
    ldm3d.use_as_guide()
    ldm3d.rebuild(triangles=100_000)
    guide.location.y += 0.3
    assert exported_north(tmp_path / "room.glb", mesh="sphere") == pytest.approx(NORTH + 0.5, abs=0.02)


@pytest.mark.parametrize(("act", "scale"), [("modifier_apply", 1.2), ("modifier_remove", 1)])
def test_a_guide_stays_on_its_wall_when_the_worlds_modifier_goes(room, act, scale):
    guide = plane(NORTH + 0.5)
    ldm3d.use_as_guide()
    stage.activate(room)
    room.scale = (1.1,) * 3
    bpy.ops.object.transform_apply()
    modifier.set_control(room, "Scale", 1.2)
    bpy.context.view_layer.update()
    getattr(bpy.ops.object, act)(modifier=room.modifiers[0].name)
    bpy.context.view_layer.update()
    assert guide.matrix_world.translation.y == pytest.approx(1.1 * scale * (NORTH + 0.5), abs=0.01)
