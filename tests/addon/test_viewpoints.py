"""The operators that capture a scene and add a viewpoint."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from ldm3d_blender.addon import session
from ldm3d_blender.panorama import library, store
from ldm3d_blender.scene.tour import links, stops
from ldm3d_blender.scene.world import embedded, modifier, placement
from tests.scene.capture.sets import add_marker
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
    assert bpy.ops.ldm3d.add_viewpoint() == {"FINISHED"}
    new = bpy.context.active_object
    assert placement.eye(new)[:] == pytest.approx((scene.cursor.location + Vector((0, 0, 3.2)))[:], abs=0.02)
    assert np.allclose(placement.floor_frame(new).to_3x3(), placement.floor_frame(room).to_3x3(), atol=1e-5)
    assert links.are_linked(scene, room, new) and links.are_linked(scene, new, room)
    assert all(obj[links.GLIDE] for obj in filter(links.is_link, scene.objects))
    assert stops.world_of(stops.start(scene)) == room and new.visible_get() and not room.visible_get()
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
    wanting = 1 - float(said().rpartition("keeps ")[2].partition("%")[0]) / 100
    area = np.cos((0.5 - (np.arange(len(old)) + 0.5) / len(old)) * np.pi)
    recoloured = (filled.color != painted.color).any(axis=-1)
    changed = recoloured | (old != new)
    assert 0.01 < wanting < 0.3
    assert np.average(changed.mean(axis=1), weights=area) == pytest.approx(wanting, abs=0.006)
    assert (old != new).any() and painted.origin.settings["seed"] == 1
