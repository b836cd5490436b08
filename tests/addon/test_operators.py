"""The operators as a script calls them: they return when the work is done."""

import urllib.request

import bpy
import numpy as np
import pytest

from ldm3d_blender.addon import gallery, headset, session
from ldm3d_blender.panorama import library, store
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.viewport import masks
from ldm3d_blender.scene.world import destination, embedded, lifecycle, modifier
from tests.gltf import read_gltf, validate
from tests.pictures import write_room
from tests.scene.stage import activate, evaluated, inventory, paint, reopen, save_place, textured
from tests.waiting import wait_until

ldm3d = bpy.ops.ldm3d


def shown():
    (only,) = destination.shown_worlds(bpy.context.scene)
    return only


def said():
    return "\n".join(message.text for message in session.messages)


def test_the_example_needs_no_set_up_and_clears_a_fresh_file(scene):
    assert ldm3d.load_example() == {"FINISHED"}
    assert sorted(obj.name for obj in scene.objects) == ["Camera", "Example"]
    assert scene.view_settings.view_transform == "Standard"
    assert lifecycle.mesh_settings(shown()).mesh == "sphere"


def test_a_file_with_work_in_it_keeps_its_settings_and_is_told_why_colours_differ(scene, tmp_path):
    scene.objects["Cube"].location.x = 2
    color, depth = write_room(tmp_path)
    ldm3d.import_panorama(directory=str(tmp_path), files=[{"name": depth.name}, {"name": color.name}])
    assert {"Cube", "Light", "my röom"} <= set(scene.objects.keys())
    assert scene.view_settings.view_transform == "AgX"
    assert "colour management" in said()
    assert "millimetres" in said()


def test_an_import_can_be_overridden_and_hides_the_world_in_its_place(room, tmp_path):
    color, depth = write_room(tmp_path)
    ldm3d.import_panorama(filepath=str(color), depth_filepath=str(depth), unit="relative")
    assert shown() != room
    assert embedded.record(shown()).meaning.metres is None
    assert f"Hid {room.name}" in said()


def test_arguments_win_over_the_panel_and_last_for_one_call(scene, models):
    scene.ldm3d.generate.prompt, scene.ldm3d.generate.seed = "from the panel", 3
    ldm3d.generate(prompt="from a script", guidance=2.5)
    first = embedded.record(shown()).origin
    ldm3d.generate()
    second = embedded.record(shown()).origin
    assert (first.prompt, first.settings["seed"], first.settings["guidance"]) == ("from a script", 3, 2.5)
    assert (second.prompt, second.settings["guidance"]) == ("from the panel", 7)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ldm3d.generate(prompt=" "), "prompt is empty"),
        (lambda: ldm3d.generate(prompt="a hall"), "runtime is not set up"),
        (lambda: ldm3d.set_up(), "(?i)online"),
        (lambda: ldm3d.import_panorama(filepath="/no/such.png"), "such.png"),
        (lambda: ldm3d.upscale(scale=4, max_size=64), "past the limit"),
        (lambda: ldm3d.upscale_textures(), "no texture"),
        (lambda: ldm3d.repaint(prompt="a door", use_mask=True), "No mask"),
        (lambda: ldm3d.repaint(prompt="a door", look=(0, 0, 0)), "out of range"),
        (lambda: ldm3d.export(filepath="world.obj"), "ends in .glb"),
        (lambda: ldm3d.history_build(entry="../elsewhere"), "not in the history"),
    ],
)
def test_bad_input_is_one_message_and_changes_nothing(room, call, words, monkeypatch):
    monkeypatch.delenv("LDM3D_PYTHON", raising=False)
    before = inventory()
    with pytest.raises(RuntimeError, match=words) as raised:
        call()
    assert "Traceback" not in str(raised.value)
    assert inventory() == before


def test_upscaling_keeps_the_worlds_place_and_settings(room, models):
    room.location.x = 3
    modifier.set_control(room, "Rotation", 1.0)
    width = embedded.record(room).width
    ldm3d.upscale(scale=2)
    assert (embedded.record(room).width, embedded.record(room).origin.parent) == (2 * width, "room")
    assert (room.location.x, modifier.get_control(room, "Rotation")) == (3, 1)


def test_remix_has_its_own_prompt_and_its_settings_can_be_reused(scene, room, models):
    scene.ldm3d.remix.prompt, scene.ldm3d.remix.strength = "in winter", 0.05
    ldm3d.remix(seed=9)
    assert embedded.record(room).origin.prompt == "in winter"
    scene.ldm3d.remix.prompt = ""
    ldm3d.history_reuse()
    assert (scene.ldm3d.remix.prompt, scene.ldm3d.generate.seed) == ("in winter", 9)


def test_a_painted_mask_is_what_gets_repainted(room, models, tmp_path, data_folder):
    ldm3d.paint_mask()
    mask = masks.mask_image(room)
    values = np.array(mask.pixels[:]).reshape(mask.size[1], mask.size[0], 4)
    values[:, : mask.size[0] // 8] = 1
    mask.pixels[:] = values.ravel()
    ldm3d.repaint(prompt="a door", use_mask=True, feather=0)
    before, after = store.load(tmp_path / "room"), store.load(library.folders(data_folder)[0])
    changed = (before.color != after.color).any(axis=(0, 2))
    assert changed[: len(changed) // 8].all()
    assert not changed[len(changed) // 6 : -4].any()
    assert room.mode == "OBJECT"


def test_selected_textures_are_rewired_and_the_originals_stay(scene, models, tmp_path, data_folder):
    color, height = (
        bpy.data.images.new("stones", 24, 20),
        bpy.data.images.new("height", 24, 20, float_buffer=True),
    )
    paint(color, (0.6, 0.3, 0.2))
    height.colorspace_settings.is_data = True
    paint(height, (6, 6, 6))
    scene.objects["Cube"].data.materials[0] = textured("Paving", color)
    activate(scene.objects["Cube"])
    ldm3d.upscale_textures(depth="height", scale=2)
    reopen(tmp_path / "saved.blend")
    (node,) = (each for each in bpy.data.materials["Paving"].node_tree.nodes if each.type == "TEX_IMAGE")
    assert (node.image.name, node.image.size[:]) == ("stones upscaled", (48, 40))
    assert np.isclose(np.mean(bpy.data.images["height upscaled"].pixels[:][::4]), 3, atol=0.05)
    assert bpy.data.images["stones"].size[:] == (24, 20)
    assert not list(data_folder.glob("textures/*"))


def test_an_edited_sphere_survives_a_switch_to_layered_and_back(room):
    room.data.vertices[100].co.x += 0.3
    room.data.update()
    edited = evaluated(room).copy()
    ldm3d.rebuild(mesh="layered")
    assert lifecycle.mesh_settings(room).mesh == "layered"
    ldm3d.rebuild(mesh="sphere")
    assert np.allclose(evaluated(room), edited)


def test_export_is_layered_and_leaves_the_scene_as_it_was(room, tmp_path):
    before = inventory()
    ldm3d.export(filepath=str(tmp_path / "ö.glb"), target="quest2")
    validate(tmp_path / "ö.glb")
    gltf = read_gltf(tmp_path / "ö.glb")
    primitives = {node["name"]: len(gltf["meshes"][node["mesh"]]["primitives"]) for node in gltf["nodes"]}
    assert primitives == {"Cube": 1, room.name: 2}
    assert (inventory(), lifecycle.mesh_settings(room).mesh) == (before, "sphere")
    assert "Within the Quest 2 budget" in said()


def test_exporting_again_updates_the_preview(scene, room, tmp_path, node_modules):
    scene.ldm3d.mesh.mesh, scene.ldm3d.export.target = "sphere", "quest2"
    ldm3d.preview(port=0)
    url = wait_until(lambda: session.advance() or headset.listening()).url.rstrip("/")
    assert url.startswith("http://127.0.0.1") or url.startswith("http://localhost")
    scene.objects["Cube"].name = "Moved in"
    ldm3d.export(filepath=str(tmp_path / "a.glb"))
    with urllib.request.urlopen(f"{url}/world.glb") as answer:
        assert answer.read() == (tmp_path / "a.glb").read_bytes()
    ldm3d.export_web_folder(filepath=str(tmp_path / "web"))
    assert (tmp_path / "web" / "index.html").is_file()
    ldm3d.cancel()
    wait_until(lambda: session.advance() or not session.runner.tasks)


def test_light_and_camera_buttons(scene, room, tmp_path):
    own = scene.world
    for operator in (
        ldm3d.light_from_world,
        ldm3d.add_shadow_catcher,
        ldm3d.add_eye_camera,
        ldm3d.use_true_colors,
    ):
        assert operator() == {"FINISHED"}
    assert staging.is_lit_by(scene, room)
    assert (scene.camera.name, scene.view_settings.view_transform) == ("Eye Camera", "Standard")
    ldm3d.save_hdri(filepath=str(tmp_path / "light.exr"))
    ldm3d.restore_world()
    assert scene.world == own
    assert (tmp_path / "light.exr").stat().st_size


def test_history_opens_only_its_page_and_works_around_damage(room, data_folder):
    place = library.location(data_folder)
    for number in range(1000):
        (place / f"{number:04d}").mkdir(parents=True)
    save_place(place / "0997 park", kind="park")
    assert gallery.page_count() == 167
    assert [gallery.record(folder) is not None for folder in gallery.page()] == [0, 0, 1, 0, 0, 0]
    ldm3d.history_pick(entry="0997 park")
    ldm3d.history_swap()
    assert embedded.panorama_name(room) == "0997 park"
    ldm3d.history_delete()
    assert not (place / "0997 park").exists()
    ldm3d.rebuild()
    ldm3d.history_page(pages=1000)
    assert gallery.page()[-1].name == "0000"
    ldm3d.history_page(pages=-1000)
