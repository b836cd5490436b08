import json
import wave

import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.panorama.sphere import direction_uv
from ldm3d_blender.scene.tour import links, sounds, stops
from ldm3d_blender.scene.world import destination, embedded, lifecycle, modifier
from ldm3d_blender.settings import ExportSettings
from tests.gltf import read_gltf
from tests.scene import stage
from tests.scene.export.exporting import add_cube, export


@pytest.fixture
def rooms(scene, tmp_path):
    """Three worlds that arrived in one place, each hiding the last."""
    made = []
    for name in ("Hall", "Küche", "Porch"):
        made.append(stage.add_place(scene, tmp_path / name))
        made[-1].name = name
        destination.make_way(scene, made[-1])
    return made


def stops_of(gltf):
    """The names of the nodes in each stop, by its id."""
    roots = [gltf["nodes"][index] for index in gltf["scenes"][0]["nodes"]]
    return {
        root["extras"]["ldm3d_stop"]["id"]: sorted(gltf["nodes"][index]["name"] for index in root["children"])
        for root in roots
        if "ldm3d_stop" in root.get("extras", {})
    }


def test_worlds_that_are_unhidden_are_exported_and_the_rest_named(rooms, exported):
    assert "Left out as hidden: Hall, Küche" in exported()[1].lines()
    for index, world in enumerate(rooms):
        world.hide_set(False)
        world.location.x = 20 * index
    gltf, report = exported()
    assert [len({each["name"] for each in gltf[kind]}) for kind in ("materials", "images")] == [3, 3]
    assert stops_of(gltf) == {"hall": ["Hall"], "kuche": ["Küche"], "porch": ["Porch"]}
    assert report.lines()[0] == "Within the Quest 3 budget, 3 stops"
    # As the first release left a world that it had hidden.
    rooms[2].hide_render = True
    assert "disabled for renders (the camera icon in the Outliner): Porch" in exported()[1].lines()[-1]


def test_a_tour_has_its_stops_links_sounds_and_a_budget_for_each_stop(scene, rooms, exported, tmp_path):
    hall, kitchen, porch = rooms
    with wave.open(str(tmp_path / "hum.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(802))
    add_cube("Everywhere")
    links.add_link(scene, hall, kitchen, Vector((1, 2, 1.5)), glide=True)
    links.add_link(scene, kitchen, porch)
    stops.set_start(scene, kitchen)
    sounds.add_sound(scene, hall, tmp_path / "hum.wav", Vector((0, 1, 0)), ambient=False).data.volume = 0.5
    hum = (tmp_path / "hum.wav").read_bytes()
    (tmp_path / "hum.wav").unlink()
    stops.show_alone(scene, porch)
    mover = add_cube("Mover")
    for frame in (1, 10):
        mover.location.z = frame
        mover.keyframe_insert("location", frame=frame)
    stops.stop_of(scene, porch).name = "Garden"
    stops.show_alone(scene, hall)

    gltf, report = exported(collision=True)
    assert stops_of(gltf) == {
        "kuche": ["Küche", "Link to garden"],
        "hall": ["Hall", "Link to kuche", "hum"],
        "garden": ["Mover", "Porch"],
    }
    assert gltf["scenes"][0]["extras"] == {"ldm3d_tour": {"start": "kuche"}}
    assert gltf["nodes"][gltf["scenes"][0]["nodes"][-1]]["name"] == "Everywhere"
    link = gltf.node("Link to kuche")
    assert (link["translation"], link["extras"]) == (
        [1, 1.5, -2],
        {"ldm3d_link": {"to": "kuche", "glide": True}},
    )
    sound = gltf.node("hum")["extras"]["ldm3d_sound"]
    assert gltf.view(sound.pop("bufferView")) == hum
    assert sound == {"mimeType": "audio/wav", "volume": 0.5, "ambient": False, "distance": 1}
    assert gltf["nodes"][gltf["animations"][0]["channels"][0]["target"]["node"]]["name"] == "Mover"
    assert f"Triangles: {stage.sphere().triangle_count + 24:,} of 200,000 at Garden" in report.lines()
    assert max(report.downloads.values()) < report.file_bytes / 2

    stops.stop_of(scene, porch).hide_render = False
    stops.show_all(scene)
    stops.stop_of(scene, porch).hide_render = True
    gltf, report = exported()
    assert stops_of(gltf)["kuche"] == ["Küche"]
    assert "Left out as leading to a stop that is not in the file: To Porch" in report.lines()


def test_a_prop_darkens_the_floor_around_it_unless_it_moves(scene, exported, tmp_path):
    world = stage.add_place(scene, tmp_path / "room", color=np.full((512, 1024, 3), 200, np.uint8))
    world.location, world.rotation_euler.z = (10, 0, 0), np.pi / 2
    add_cube("Standing", size=0.5, location=(9, 0, 0.25))
    mover = add_cube("Moving", size=0.5, location=(11, 0, 0.25))
    mover.keyframe_insert("location", frame=1)
    mover.location.y = 1
    mover.keyframe_insert("location", frame=10)
    bpy.ops.mesh.primitive_plane_add(size=20, location=(10, 0, -0.01))

    def floor(gltf, *ahead):
        picture = np.asarray(gltf.picture(gltf.primitives("Café")[0]))[::-1, :, 0]
        x, y = (direction_uv(np.array([(0, each, -1.6) for each in ahead])) * (1023, 511)).astype(int).T
        return picture[y, x]

    under, beside, near, far, moving = floor(exported()[0], 1, 0.72, 0.5, 0.05, -0.72)
    assert under < 90 < beside < 150 < near < 199 and (far, moving) == (200, 200)
    assert (floor(exported(contact_shadows=False)[0], 1, 0.72) == 200).all()


def test_the_prompt_stays_out_of_copied_stops_and_of_names_derived_from_a_world(scene, exported, tmp_path):
    world = stage.add_place(scene, tmp_path / "room", origin=Origin("generate", "", "a secret penthouse"))
    world.keyframe_insert("location", frame=1)
    world.location.x = 1
    world.keyframe_insert("location", frame=5)
    add_cube(size=0.1).data.materials.append(world.active_material)
    add_cube(size=0.1).data.materials.append(stage.textured("Mine", embedded.color_image(world)))
    stop = stops.make_stop(scene, world)
    scene.collection.children.link(copy := stop.copy())
    copy.objects.unlink(world)
    copy.objects.link(world.copy())
    world.name = "Hall"
    gltf, _ = exported()
    assert stops_of(gltf) == {"hall": ["Hall"], "world": ["World"]} and "secret" not in json.dumps(gltf)


def silence(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(1600))
    return path


def test_a_sound_added_before_there_are_stops_stays_with_its_world(scene, rooms, exported, tmp_path):
    sounds.add_sound(scene, rooms[2], silence(tmp_path / "rain.wav"), Vector(), ambient=True)
    links.add_link(scene, rooms[0], rooms[2])
    assert stops_of(exported()[0])["porch"] == ["Porch", "rain"]


def test_a_stop_keeps_its_address_whichever_is_the_start(scene, rooms, exported):
    for world, name in zip(rooms, ("Кухня", "Спальня", "!"), strict=True):
        world.name = name
        stops.make_stop(scene, world)
    addresses = []
    for world in rooms[:2]:
        stops.set_start(scene, world)
        addresses.append(stops_of(exported()[0]))
    assert addresses[0] == addresses[1] and len(addresses[0]) == 3


def test_a_copy_of_a_world_inside_its_stop_is_named(scene, world, exported):
    stops.show_alone(scene, world)
    stage.activate(world)
    bpy.ops.object.duplicate()
    assert exported()[1].notes[0].startswith("Café shows Café.001 too")


def test_a_turned_world_says_where_its_centre_is(world, exported, tmp_path):
    modifier.set_control(world, modifier.ROTATION, 2)
    assert exported()[0].node("Café")["extras"]["ldm3d"]["heading"] == pytest.approx(2)


@pytest.mark.parametrize(
    "later", [Origin("repaint", *["a secret loft"] * 2), Origin("remix", "dusk", "dusk")]
)
def test_a_first_prompt_stays_secret_after_a_change(scene, exported, tmp_path, later):
    world = stage.add_place(scene, tmp_path / "first", origin=Origin("generate", *["a secret loft"] * 2))
    lifecycle.replace_panorama(world, stage.save_place(tmp_path / "next", origin=later), stage.sphere())
    for _ in range(2):
        exported()
        assert b"secret" not in (tmp_path / "my wörld.glb").read_bytes()
        # As 0.1.0 left it.
        world.pop("ldm3d_prompt_name", None)
    world.name = "Loft"
    assert exported()[0].node("Loft")


def test_no_picture_says_where_it_came_from(scene, tmp_path):
    notes, exif = PngInfo(), Image.Exif()
    notes.add_text("File", "/home/secret.blend")
    exif[270] = "secret"
    options = {"icc_profile": b"a profile", "pnginfo": notes, "exif": exif, "comment": "secret"}
    for name in ("png", "jpg"):
        Image.new("RGB", (8, 8), "red").save(tmp_path / f"secret.{name}", **options)
        add_cube(name, tmp_path / f"secret.{name}")
    export(scene, path := tmp_path / "a.glb", ExportSettings(), {})
    gltf = read_gltf(path)
    assert b"secret" not in path.read_bytes()
    for picture in (gltf.picture(gltf.primitives(name)[0]) for name in ("png", "jpg")):
        assert picture.info["icc_profile"] == b"a profile" and picture.getpixel((1, 1))[0] > 250


def test_a_usdz_keeps_the_prompt_secret_and_names_its_lost_sounds(scene, tmp_path):
    world = stage.add_place(scene, tmp_path / "room", origin=Origin("generate", *["a secret loft"] * 2))
    add_cube().parent = world
    sounds.add_sound(scene, world, silence(tmp_path / "rain.wav"), Vector(), ambient=True)
    bpy.data.libraries.write(library := str(tmp_path / "set.blend"), {stops.make_stop(scene, world)})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{library}/Collection/", filename="a secret loft", instance_collections=True)
    report = export(bpy.context.scene, tmp_path / "loft.usdz", ExportSettings(), {})
    assert "Left out as sounds are in a USDZ: rain" in report.lines()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.usd_import(filepath=str(tmp_path / "loft.usdz"))
    assert len(bpy.data.meshes) == 2 and "secret" not in str(stage.inventory())
