"""What is placed in a world, or named after a stop, follows it."""

import random
import wave

import bpy
import pytest
from mathutils import Vector

from ldm3d_blender.scene.tour import links, sounds, stops
from ldm3d_blender.scene.world import modifier
from tests.scene import stage

ldm3d = bpy.ops.ldm3d
VERTEX = 700


@pytest.fixture
def park(scene, tmp_path):
    made = stage.add_place(scene, tmp_path / "park", "park")
    made.name = "Park"
    return made


def on_the_wall(world):
    return world.matrix_world @ Vector(stage.evaluated(world)[VERTEX])


def pin_everything(scene, room, park, folder):
    with wave.open(str(folder / "hum.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(800))
    place = on_the_wall(room)
    pinned = [
        links.add_link(scene, room, park, place),
        sounds.add_sound(scene, room, folder / "hum.wav", place, ambient=False),
    ]
    return [obj.name for obj in pinned]


def assert_on_the_wall(names):
    wall = on_the_wall(bpy.data.objects["Café"])
    for name in names:
        assert bpy.data.objects[name].matrix_world.translation[:] == pytest.approx(wall[:], abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_what_is_pinned_stays_on_its_wall_through_any_edits(scene, room, park, tmp_path, seed):
    names, chance = pin_everything(scene, room, park, tmp_path), random.Random(seed)

    def move(world):
        world.location.x, world.rotation_euler.z = chance.uniform(-3, 3), chance.uniform(-3, 3)

    edits = [
        lambda world: modifier.set_control(world, modifier.ROTATION, chance.uniform(-3, 3)),
        lambda world: modifier.set_control(world, modifier.SCALE, chance.uniform(0.5, 2)),
        lambda world: ldm3d.scale_from_length(end=(0, 0, 1), length=chance.uniform(0.8, 1.2)),
        move,
        lambda world: bpy.ops.object.transform_apply(),
        lambda world: stage.reopen(tmp_path / "tour.blend"),
    ]
    for edit in [
        *chance.sample(edits * 2, 12),
        lambda world: bpy.ops.object.modifier_apply(modifier=world.modifiers[0].name),
    ]:
        stage.activate(world := bpy.data.objects["Café"])
        edit(world)
        assert_on_the_wall(names)


def test_a_tour_that_has_no_notes_of_frames_or_names_follows_once_opened(scene, room, park, tmp_path):
    """As 0.2.0 saved it."""
    modifier.set_control(room, modifier.ROTATION, 1)
    names = pin_everything(scene, room, park, tmp_path)
    bpy.context.view_layer.update()
    del room["ldm3d"]["children_frame"], scene.objects["To Park"]["ldm3d_given_name"]
    stage.reopen(tmp_path / "tour.blend")
    modifier.set_control(bpy.data.objects["Café"], modifier.ROTATION, 2.5)
    assert_on_the_wall(names)
    bpy.data.objects["Park"].name = "Garden"
    bpy.context.view_layer.update()
    assert "To Garden" in bpy.data.objects and "Garden" in bpy.data.collections


def test_renaming_a_stop_renames_its_collection_and_links_but_not_the_artists(scene, room, park):
    ours, copy, theirs = (links.add_link(scene, room, park) for _ in range(3))
    theirs.name, stop = "To the back door", stops.stop_of(scene, park)
    for holder, name in ((park, "Garden"), (park, "Yard"), (stop, "Lawn")):
        holder.name = name
        bpy.context.view_layer.update()
        assert (stop.name, stops.name_of(stop), theirs.name) == (name, name, "To the back door")
        assert {ours.name, copy.name} == {f"To {name}", f"To {name}.001"}


def test_what_is_pinned_follows_a_world_that_has_a_parent(scene, room, park, tmp_path, capfd):
    names, room.parent = pin_everything(scene, room, park, tmp_path), scene.objects["Light"]
    modifier.set_control(room, modifier.ROTATION, 1)
    bpy.context.view_layer.update()
    assert_on_the_wall(names)
    # Blender only prints a handler's error.
    assert "Error" not in capfd.readouterr().err
