import bpy
import pytest

from ldm3d_blender.addon import session
from ldm3d_blender.scene.export.contents import gather
from ldm3d_blender.scene.tour import links, stops
from ldm3d_blender.scene.world import destination, modifier, placement
from ldm3d_blender.settings import ExportSettings
from tests.released.stored import FILES
from tests.scene import stage
from tests.scene.stage import add_place, save_place
from tests.waiting import wait_until

ldm3d = bpy.ops.ldm3d


def test_add_link_marks_the_view_and_offers_the_way_back(scene, room, tmp_path):
    park = add_place(scene, tmp_path / "park", "park")
    park.name = "Park"
    ldm3d.show_stop(world=room.name)
    ldm3d.add_link(to="Park")
    there, back = (scene.objects[f"To {each.name}"] for each in (park, room))
    assert (there.location.x, there.location.z) == pytest.approx(
        (0, 1.6), abs=1e-4
    ) and there.location.y > 0.5
    assert (stops.stop_of(scene, back), links.target_of(back)) == (
        stops.stop_of(scene, park),
        stops.stop_of(scene, room),
    )
    ldm3d.add_link(to="Park")
    assert sum(map(links.is_link, scene.objects)) == 3
    with pytest.raises(RuntimeError, match="not a sound file"):
        ldm3d.add_sound(filepath=str(tmp_path / "park" / "color.png"))


def test_a_world_lands_in_the_scene_and_at_the_cursor_that_asked(scene, tmp_path):
    scene.unit_settings.scale_length, scene.cursor.location = 0.01, (500, 0, 0)
    ldm3d.place_at_cursor()
    ldm3d.import_panorama(filepath=str(save_place(tmp_path / "room") / "panorama.json"), in_background=True)
    other = bpy.context.window.scene = bpy.data.scenes.new("Other")
    wait_until(lambda: session.advance() or not session.runner.tasks)
    (world,) = destination.shown_worlds(scene)
    assert placement.eye(world)[:] == pytest.approx((500, 0, 160), abs=0.1) and not other.objects


def test_lengths_are_shown_in_the_scenes_units_and_kept_in_metres(scene, room):
    scene.unit_settings.scale_length = 0.01
    shown = scene.ldm3d_derived
    assert shown.head_travel == pytest.approx(50)
    shown.head_travel, shown.far_distance = 75, 3000
    assert scene.ldm3d.mesh.head_travel == pytest.approx(0.75)
    assert modifier.get_control(room, modifier.FAR_DISTANCE) == pytest.approx(30)


def test_a_world_that_the_first_release_hid_is_exported_once_it_is_unhidden(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(FILES / "worlds.blend"))
    # As that release made way for a new world; and as an artist keeps one out of renders.
    bpy.data.objects["Sphere"].hide_set(True)
    bpy.data.objects["Sphere"].hide_render = bpy.data.objects["Edited"].hide_render = True
    handlers = bpy.app.handlers.save_pre[:]
    bpy.app.handlers.save_pre.clear()
    stage.reopen(tmp_path / "hidden.blend")
    bpy.app.handlers.save_pre.extend(handlers)
    bpy.data.objects["Sphere"].hide_set(False)
    assert [stop.name for stop in gather(bpy.context.scene, ExportSettings()).stops] == ["Sphere", "Layered"]


def test_an_excluded_stop_is_refused_before_the_others_are_hidden(scene, room, tmp_path):
    park = add_place(scene, tmp_path / "park", "park")
    ldm3d.make_stop(world=park.name)
    bpy.context.view_layer.layer_collection.children[park.name].exclude = True
    with pytest.raises(RuntimeError, match="Tick its box"):
        ldm3d.show_stop(world=park.name)
    assert room.visible_get()
