"""Tasks in the background, as buttons start them. Timers never tick in bpy, so the tests do the ticking."""

import bpy

from ldm3d_blender.addon import session
from ldm3d_blender.panorama import library
from ldm3d_blender.scene.world import embedded, lifecycle
from tests.addon.tasks import advance_until, finish, ldm3d, start_import, worlds
from tests.gltf import read_gltf
from tests.pictures import write_room
from tests.scene.stage import activate, save_place


def test_a_world_arrives_as_one_undo_step(tmp_path):
    bpy.ops.ed.undo_push(message="Before")
    start_import(tmp_path)
    assert not worlds()
    finish()
    bpy.ops.ed.undo()
    assert sorted(bpy.context.scene.objects.keys()) == ["Camera", "Cube", "Light"]
    bpy.ops.ed.redo()
    assert len(worlds()) == 1


def test_a_result_waits_for_object_mode(scene, tmp_path):
    activate(scene.objects["Cube"])
    bpy.ops.object.mode_set(mode="EDIT")
    task = start_import(tmp_path)
    assert "Object Mode" in advance_until(lambda: session.reason_to_wait(task))
    bpy.ops.object.mode_set(mode="OBJECT")
    finish()
    assert len(worlds()) == 1


def test_a_result_stays_out_of_another_file_until_it_is_asked_for(tmp_path, data_folder):
    task = start_import(tmp_path)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    assert "another file" in advance_until(lambda: session.reason_to_wait(task))
    assert (worlds(), len(library.folders(data_folder))) == ([], 1)
    ldm3d.bring_here()
    finish()
    assert len(worlds()) == 1


def test_a_result_finds_its_world_when_its_file_is_opened_again(room, tmp_path):
    ldm3d.rebuild(mesh="layered", in_background=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "first.blend"))
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    advance_until(lambda: session.reason_to_wait(session.runner.tasks[0]))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "first.blend"))
    finish()
    assert [lifecycle.mesh_settings(each).mesh for each in worlds()] == ["layered"]


def test_a_result_follows_a_renamed_world_and_never_replaces_a_newer_one(room, data_folder):
    for name in ("slow", "quick"):
        save_place(library.location(data_folder) / name, kind="park")
    ldm3d.history_swap(entry="quick", in_background=True)
    ldm3d.history_swap(entry="slow", in_background=True)
    room.name = "Renamed"
    advance_until(lambda: embedded.panorama_name(room) != "room")
    first = embedded.panorama_name(room)
    finish()
    assert (embedded.panorama_name(room), worlds()) == (first, [room])
    assert "History" in session.messages[-1].text


def test_the_small_world_comes_first_and_the_model_is_released_for_a_render(scene, models):
    ldm3d.generate(prompt="a hall", resolution="2k", in_background=True)
    (only,) = advance_until(worlds)
    small = embedded.record(only)
    assert small.width == 1024
    finish()
    assert embedded.record(only).origin.settings["seed"] == small.origin.settings["seed"]
    assert (embedded.record(only).width, worlds()) == (2048, [only])
    assert session.runner.is_engine_warm
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_percentage = 1
    bpy.ops.render.render()
    assert not session.runner.is_engine_warm


def test_variations_go_to_the_history_and_an_idle_model_is_released(enabled, models, data_folder):
    ldm3d.vary(prompt="a hall", variations=2, resolution="1k", in_background=True)
    finish()
    assert (len(library.folders(data_folder)), worlds()) == (2, [])
    assert session.runner.is_engine_warm
    session.runner.engine_last_used -= 60 * enabled.idle_minutes
    session.advance()
    assert not session.runner.is_engine_warm


def test_a_failure_in_the_background_is_shown(tmp_path):
    color, _ = write_room(tmp_path)
    color.write_bytes(color.read_bytes()[:200])
    ldm3d.import_panorama(filepath=str(color), in_background=True)
    advance_until(lambda: not session.runner.tasks)
    assert session.messages[-1].is_error
    assert "damaged" in session.messages[-1].text


def test_an_export_keeps_to_its_scene_when_the_artist_goes_to_another(room, tmp_path):
    ldm3d.export(filepath=str(tmp_path / "a.glb"), mesh="sphere", target="quest2", in_background=True)
    other = bpy.context.window.scene = bpy.data.scenes.new("Other")
    finish()
    assert room.name in {node["name"] for node in read_gltf(tmp_path / "a.glb")["nodes"]}
    assert bpy.context.scene == other
