"""The operators that capture a scene and add a viewpoint."""

import random
import re
import shutil
from itertools import pairwise, product

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

from ldm3d_blender.addon import session
from ldm3d_blender.panorama import library, store
from ldm3d_blender.scene.export.contents import gather
from ldm3d_blender.scene.tour import links, notes, stops
from ldm3d_blender.scene.viewport import first_look
from ldm3d_blender.scene.world import destination, embedded, modifier, placement
from ldm3d_blender.settings import ExportSettings
from tests.panorama import rooms
from tests.released.stored import FILES
from tests.scene import stage
from tests.scene.capture.sets import add_block, add_marker
from tests.scene.stage import activate


def said():
    return " ".join(message.text for message in session.messages)


def test_a_selected_camera_is_captured_and_the_artist_can_go_back(scene):
    activate(add_marker("Porch", (3, 0, 0.5), is_camera=True, rotation=(90, 0, 0)))
    scene.ldm3d.capture.width, scene.ldm3d.export.target = 64, "quest2"
    assert bpy.ops.ldm3d.capture_scene(samples=2) == {"FINISHED"}
    (world,) = bpy.context.scene.objects
    assert world.name == "Porch capture" and embedded.record(world).width == 64
    assert placement.eye(world)[:] == pytest.approx((3, 0, 0.5), abs=1e-4)
    assert bpy.context.scene.ldm3d.export.target == "quest2"
    assert "neutral" not in said()
    bpy.ops.ldm3d.switch_capture_scene()
    assert bpy.context.scene == scene


def test_a_viewpoint_stands_at_the_cursor_in_a_moved_world_and_glides_both_ways(scene, room):
    room.location = 10, 0, 2
    modifier.set_control(room, modifier.SCALE, 2)
    modifier.set_control(room, modifier.ROTATION, 1)
    scene.cursor.location = placement.floor_frame(room) @ Vector((0.6, -0.8, 0))
    area = next(area for area in bpy.context.window.screen.areas if area.type == "VIEW_3D")
    first_look.look_from_eye(area.spaces.active, room)
    note = notes.add_note(scene, room, Vector((10, 1, 3)), title="Oak")
    assert bpy.ops.ldm3d.add_viewpoint() == {"FINISHED"}
    new = bpy.context.active_object
    assert note.visible_get()
    assert [stop.props.count(note) for stop in gather(scene, ExportSettings()).stops] == [1, 1]
    assert placement.eye(new)[:] == pytest.approx((scene.cursor.location + Vector((0, 0, 3.2)))[:], abs=0.02)
    assert np.allclose(placement.floor_frame(new).to_3x3(), placement.floor_frame(room).to_3x3(), atol=1e-5)
    assert links.are_linked(scene, room, new) and links.are_linked(scene, new, room)
    assert all(obj[links.GLIDE] for obj in filter(links.is_link, scene.objects))
    assert stops.world_of(stops.start(scene)) == room and new.visible_get() and not room.visible_get()
    assert (area.spaces.active.region_3d.view_location - placement.eye(new)).length < 0.05
    assert "No model was used" in said()


@pytest.mark.parametrize(
    ("at", "words"), [((0, 9, 0), "beyond a wall"), ((0, 0, 0), "where the world's eye is")]
)
def test_a_refused_spot_changes_nothing(scene, room, at, words):
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.ldm3d.add_viewpoint(at=at)
    assert not stops.collections(scene)


def test_kept_pixels_are_the_same_whatever_the_model_does(scene, room, models, data_folder):
    def made(**arguments):
        stops.show_alone(scene, room)
        activate(room)
        bpy.ops.ldm3d.add_viewpoint(at=(0, -1.2, 0), **arguments)
        folder = library.folders(data_folder)[0]
        return store.load(folder), store.load_shape(folder).shape.distance

    (filled, old), (painted, new) = made(inpaint=False), made(seed=1)
    unseen = 1 - int(re.findall(r"(\d+)% of the new view", said())[-1]) / 100
    area = np.cos((0.5 - (np.arange(len(old)) + 0.5) / len(old)) * np.pi)
    recoloured = (filled.color != painted.color).any(axis=-1)
    changed = recoloured | (old != new)
    assert 0.01 < unseen < 0.3
    assert np.average(changed.mean(axis=1), weights=area) == pytest.approx(unseen, abs=0.006)
    assert (old != new).any() and painted.origin.settings["seed"] == 1


def test_generating_from_the_scene_changes_its_look_and_keeps_its_geometry(scene, models, data_folder):
    bpy.data.batch_remove(list(scene.objects))
    place = rooms.room(furniture=0)
    for block in place.shapes:
        add_block(block)
    with pytest.raises(RuntimeError, match="prompt is empty"):
        bpy.ops.ldm3d.generate_from_scene()
    scene.ldm3d.generate.prompt, scene.ldm3d.generate.guidance = "a chapel", 1
    bpy.ops.ldm3d.generate_from_scene(at=(1, 0.5, 0), width=128, samples=1)
    (folder,), (world,) = library.folders(data_folder), bpy.context.scene.objects
    assert embedded.record(world).origin.prompt == "a chapel"
    assert placement.eye(world)[:] == pytest.approx((1, 0.5, 1.6), abs=0.001)
    true = place.trace((1, 0.5, 1.6), rooms.pixel_directions(64, 128))[1]
    assert np.allclose(store.load_shape(folder).shape.distance, true, rtol=0.001)
    assert np.ptp(store.load(folder).color, axis=-1).mean() > 2


def assert_one_room(names, note):
    """`names` are those of a world and of viewpoints that were each made from the one before."""
    bpy.context.view_layer.update()
    worlds = [bpy.data.objects[name] for name in names]
    for source, view in pairwise(worlds):
        spot = Matrix.Translation(embedded.record(view).facts.offset)
        assert np.allclose(placement.floor_frame(view), placement.floor_frame(source) @ spot, atol=1e-3)
    place = placement.floor_frame(worlds[0]) @ Vector((1, 2, 1))
    assert (bpy.data.objects[note].matrix_world.translation - place).length < 1e-3


def test_a_world_and_its_viewpoints_turn_grow_and_move_as_one(scene, room, tmp_path):
    ldm3d, chance, names = bpy.ops.ldm3d, random.Random(0), [room.name]
    note = notes.add_note(scene, room, Vector((1, 2, 1))).name
    for at in ((0.6, -0.8, 0), (0, -1.2, 0)):
        ldm3d.add_viewpoint(at=at)
        names.append(bpy.context.object.name)

    def move(world):
        world.location.x += 1
        world.rotation_euler.z += 1

    def move_all(_):
        for name in names:
            bpy.data.objects[name].location.y += 2

    def undo(world):
        bpy.ops.ed.undo_push(message="Before")
        modifier.set_control(world, modifier.ROTATION, 2)
        # A typed value's undo step is pushed before the scene is evaluated.
        bpy.ops.ed.undo_push(message="Typed")
        bpy.context.view_layer.update()
        bpy.ops.ed.undo(), bpy.ops.ed.redo()

    edits = [
        lambda world: modifier.set_control(world, modifier.ROTATION, chance.uniform(-3, 3)),
        lambda world: modifier.set_control(world, modifier.SCALE, chance.uniform(0.5, 2)),
        lambda world: ldm3d.scale_from_length(end=(0, 0, 1), length=chance.uniform(0.8, 1.2)),
        lambda world: bpy.ops.object.transform_apply(),
        lambda world: stage.reopen(tmp_path / "tour.blend"),
        *(move, move_all, undo),
    ]
    for edit, name in chance.sample(list(product(edits, names[::2])), 2 * len(edits)):
        ldm3d.show_stop(world=name)
        edit(bpy.data.objects[name])
        assert_one_room(names, note)


def test_a_copy_and_a_stop_that_is_only_linked_turn_alone(scene, room, tmp_path):
    bpy.ops.ldm3d.add_viewpoint(at=(0.6, -0.8, 0))
    view, other = bpy.context.object, stage.add_place(scene, tmp_path / "other")
    links.add_link(scene, other, view)
    before = [placement.floor_frame(each) for each in (room, view)]
    bpy.ops.object.duplicate()
    for world in (bpy.context.object, other):
        modifier.set_control(world, modifier.ROTATION, 1)
        bpy.context.view_layer.update()
    assert [placement.floor_frame(each) for each in (room, view)] == before


def test_a_viewpoint_saved_by_0_2_0_follows_its_world(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(FILES / "0.2.0" / "hidden.blend", tmp_path)))
    modifier.set_control(bpy.data.objects["Lobby"], modifier.ROTATION, np.pi / 2)
    bpy.context.view_layer.update()
    assert bpy.data.objects["Corner"].location[:2] == pytest.approx((0.8, 0.6), abs=1e-4)


def test_a_new_world_hides_a_viewpoint_of_the_room_that_stood_in_its_place(scene, room, tmp_path):
    bpy.ops.ldm3d.add_viewpoint(at=(0, -1.2, 0))
    view = bpy.context.object
    destination.make_way(scene, stage.add_place(scene, tmp_path / "park", "park"))
    assert not view.visible_get()


def parented(view, room):
    view.parent = room


def constrained(view, room):
    view.constraints.new("CHILD_OF").target = room


def driven(view, room):
    variable = (driver := view.driver_add("location", 0).driver).variables.new()
    variable.targets[0].id, variable.targets[0].data_path = room, "location.x"
    driver.expression = f"{variable.name} + 0.6"


@pytest.mark.parametrize("tie", [parented, constrained, driven])
def test_a_viewpoint_that_the_artist_tied_to_its_world_does_not_chase_it(scene, room, tie):
    bpy.ops.ldm3d.add_viewpoint(at=(0.6, -0.8, 0))
    tie(view := bpy.context.object, room)
    bpy.context.view_layer.update()
    view.location.y += 1
    room.rotation_euler.z = 1 if tie is driven else 0
    for _ in range(3):
        bpy.context.view_layer.update()
    assert room.matrix_world.translation.length == 0
    assert view.matrix_world.translation[:2] == pytest.approx((0.6, 0.2))
