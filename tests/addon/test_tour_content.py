"""Arrival views, order, notes and branding, from the operators to the files that the page fetches."""

import base64
import io
import math

import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image

from ldm3d_blender.panorama.rgbd import DepthMeaning
from ldm3d_blender.scene.tour import extras, links, stops
from ldm3d_blender.scene.world import modifier, placement
from ldm3d_blender.viewer.tour import read_tour
from tests.gltf import read_gltf, validate
from tests.scene import stage

ldm3d = bpy.ops.ldm3d


@pytest.fixture
def rooms(scene, room, tmp_path):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    for name in ("Den", "Attic"):
        stage.add_place(scene, tmp_path / name).name = name
    for name in ("Café", "Den", "Attic"):
        ldm3d.make_stop(world=name, with_selected=False)
    ldm3d.show_stop(world="Café")


def test_all_that_the_artist_set_outlasts_saving_and_reaches_the_page(scene, rooms, tmp_path):
    photo, tags = Image.new("RGB", (3000, 1500), "red"), Image.Exif()
    tags[0x0112], tags[0x010F] = 6, "A private camera"
    photo.save(tmp_path / "sofa.jpg", exif=tags)
    Image.new("RGBA", (40, 20), (0, 0, 255, 128)).save(tmp_path / "logo.png")
    ldm3d.add_link(to="Den")
    ldm3d.add_note(title="Sofa", location=(1, 2, 0.5))
    fields = scene.ldm3d_tour_fields
    fields.note_text, fields.title, fields.accent, fields.measuring = (
        "<b>Soft</b>",
        "Flat 3",
        (1, 0.5, 0),
        True,
    )
    ldm3d.choose_tour_picture(filepath=str(tmp_path / "sofa.jpg"))
    ldm3d.choose_tour_picture(filepath=str(tmp_path / "logo.png"), logo=True)
    with pytest.raises(RuntimeError, match="as a picture"):
        ldm3d.choose_tour_picture(filepath=str(tmp_path / "Den" / "panorama.json"))
    ldm3d.set_arrival_view(direction=(1, 0, -1))
    ldm3d.set_arrival_view(link="To Café", direction=(0, -1, 0))
    ldm3d.move_stop(world="Attic", steps=-1)
    modifier.set_control(scene.objects["Café"], modifier.ROTATION, math.pi / 2)
    stage.reopen(tmp_path / "tour.blend")
    (tmp_path / "sofa.jpg").unlink()
    ldm3d.set_start(world="Den")
    ldm3d.export(filepath=str(path := tmp_path / "tour.glb"), target="quest2", mesh="sphere")

    validate(path)
    gltf, tour = read_gltf(path), read_tour(path)
    assert [stop["name"] for stop in tour.index["stops"]] == ["Café", "Attic", "Den"]
    assert tour.index["stops"][0]["view"] == pytest.approx([0, -(0.5**0.5), -(0.5**0.5)], abs=1e-3)
    assert gltf.node("Link to cafe")["extras"]["ldm3d_link"]["arrival"] == pytest.approx([1, 0, 0], abs=1e-3)
    assert gltf.node("Sofa")["translation"] == pytest.approx([-2, 0.5, -1], abs=1e-3)
    note = gltf.node("Sofa")["extras"]["ldm3d_note"]
    picture = base64.b64decode(note.pop("picture").partition(",")[2])
    assert note == {"title": "Sofa", "text": "<b>Soft</b>"}
    assert Image.open(io.BytesIO(picture)).size == (512, 1024) and b"private" not in picture
    about = tour.index["about"]
    assert Image.open(io.BytesIO(tour.pictures[about.pop("logo")])).getpixel((5, 5))[3] == 128
    assert about == {"title": "Flat 3", "accent": "#ff8000", "measuring": True}
    # They were all left at the origin, so none is in its true position.
    assert [len(plan["stops"]) for plan in tour.index["plans"]] == [1, 1, 1]


def test_a_length_is_exact_only_for_metric_depth_or_a_scale_that_was_set(scene, room, tmp_path):
    guessed = stage.add_place(scene, tmp_path / "guess", meaning=DepthMeaning())
    assert extras.of_world(scene, room) == {}
    scene.ldm3d_tour_fields.measuring = True
    assert [extras.of_world(scene, each)["to_scale"] for each in (room, guessed)] == [True, False]
    modifier.set_control(guessed, modifier.SCALE, 1.1)
    assert extras.of_world(scene, guessed)["to_scale"]


@pytest.mark.parametrize("turn", [0, 2])
def test_the_way_back_lies_on_open_floor_clear_of_props_and_other_links(scene, room, rooms, turn):
    modifier.set_control(room, modifier.ROTATION, turn)

    def add():
        link = links.add_link(scene, room, scene.objects["Den"])
        bpy.context.view_layer.update()
        place, eye = link.matrix_world.translation.copy(), placement.eye(room)
        assert room.ray_cast(eye, Vector((place.x, place.y, 0)) - eye)[1].z == pytest.approx(0, abs=0.12)
        assert place.z < 0.2 and place.xy.length > 0.7
        return place

    first = add()
    assert add().xy.angle(first.xy) > 0.3
    for obj in links.leading_to(scene, scene.objects["Den"]):
        bpy.data.objects.remove(obj)
    bpy.ops.mesh.primitive_cube_add(size=0.8, location=first)
    assert np.abs((add() - first)[:]).max() > 0.4


def test_the_first_stop_in_the_order_is_the_start_until_one_is_starred(scene, rooms):
    ldm3d.move_stop(world="Attic", steps=-5)
    assert [world.name for world in stops.in_order(scene)] == ["Attic", "Café", "Den"]
    assert stops.start(scene).name == "Attic"
