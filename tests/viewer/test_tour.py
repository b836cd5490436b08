"""Splitting an export into the files that the page fetches."""

import json
import random
import struct

import pytest

from ldm3d_blender.errors import UserError
from ldm3d_blender.viewer.tour import read_tour
from tests.gltf import read_gltf, validate
from tests.viewer import tours


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """One animation moves things in two stops, one mesh is in two, and a skin's bone is in another stop."""
    tour, hall, kitchen, garden = tours.three_stops()
    fan = tour.prop(hall, "Fan", (0, 2, -1), extras={"mesh": 99})
    tour.prop(kitchen, "Same fan", (20, 2, -1), mesh=tour.document["nodes"][fan]["mesh"])
    rig = tour.prop(garden, "Rig", (18, 0, 0))
    bone = tour.node(rig, name="Bone")
    tour.skinned(kitchen, "Cat", bone)
    jelly = tour.prop(garden, "Jelly", (18, 1, -1))
    (primitive,) = tour.document["meshes"][-1]["primitives"]
    primitive["targets"] = [{"POSITION": tour.accessor([(0, 1, 0)] * 8)}]
    tour.scattered(garden, "Stones", [(18, 0, -1), (19, 0, -1)])
    tour.animate((fan, "scale", (1, 1, 1), (2, 2, 2)), (bone, "translation", (0, 0, 0), (0, 1, 0)))
    tour.animate((jelly, "weights", 0, 1))
    tour.sound(hall, 400)
    tour.sound(garden, 900, at=(18, 1, 0))
    tour.sound(None, 1500)
    tour.prop(None, "Logo", (0, 0, -2))
    return tour.write(tmp_path_factory.mktemp("whole") / "tour.glb")


@pytest.fixture(scope="module")
def parts(whole):
    """The path of each stop's file, and of the shared one."""
    tour = read_tour(whole)
    files = {stop["id"]: stop["file"] for stop in tour.index["stops"]} | {"shared": tour.index["shared"]}
    assert set(files.values()) == set(tour.glbs)
    for name, content in tour.glbs.items():
        whole.with_name(name).write_bytes(content)
    return {id: whole.with_name(name) for id, name in files.items()}


def test_the_index_names_the_stops_in_order_and_the_start(whole):
    index = read_tour(whole).index
    assert [(stop["id"], stop["name"]) for stop in index["stops"]] == [
        ("kitchen", "Küche <b>"),
        ("hall", "Hall"),
        ("garden", "Garden"),
    ]
    assert (index["start"], index["sound"]) == ("hall", True)


@pytest.mark.parametrize("id", ["hall", "kitchen", "garden", "shared"])
def test_every_part_passes_khronos_validator(parts, id):
    validate(parts[id])


def test_a_part_holds_its_own_nodes_and_no_other_stops_pictures(parts):
    files = {id: read_gltf(path) for id, path in parts.items()}
    assert {id: {node["name"] for node in file["nodes"] if "mesh" in node} for id, file in files.items()} == {
        "hall": {"hall world", "Fan"},
        "kitchen": {"kitchen world", "Same fan", "Cat"},
        "garden": {"garden world", "Rig", "Jelly", "Stones"},
        "shared": {"Logo"},
    }
    assert [len(file["images"]) for file in files.values()] == [3, 2, 4, 1]
    for id, color in (("hall", tours.RED), ("kitchen", tours.GREEN), ("garden", tours.BLUE)):
        assert files[id].picture(files[id].primitives(f"{id} world")[0]).getpixel((0, 0)) == color
    assert files["hall"].node("Fan")["extras"] == {"mesh": 99}
    places = files["garden"].node("Stones")["extensions"]["EXT_mesh_gpu_instancing"]["attributes"]
    assert files["garden"].array(places["TRANSLATION"]).tolist() == [[18, 0, -1], [19, 0, -1]]


def test_each_part_keeps_the_channels_that_move_its_own_things(parts):
    def moved(file):
        return {
            file["nodes"][channel["target"]["node"]]["name"]: file.array(
                animation["samplers"][channel["sampler"]]["output"]
            )[-1].tolist()
            for animation in file.get("animations", [])
            for channel in animation["channels"]
        }

    assert {id: moved(read_gltf(path)) for id, path in parts.items()} == {
        "hall": {"Fan": [2, 2, 2]},
        "kitchen": {"Bone": [0, 1, 0]},
        "garden": {"Bone": [0, 1, 0], "Jelly": [1]},
        "shared": {},
    }


def test_a_bone_from_another_stop_comes_in_its_place_and_bare(parts):
    kitchen = read_gltf(parts["kitchen"])
    (bone,) = kitchen["skins"][kitchen.node("Cat")["skin"]]["joints"]
    assert kitchen.node("Rig") == {"name": "Rig", "translation": [18, 0, 0], "children": [bone]}
    assert "extras" not in kitchen.node("Garden")


def test_sounds_keep_their_bytes(whole, parts):
    def sounds(path):
        file = read_gltf(path)
        found = (node.get("extras", {}).get("ldm3d_sound") for node in file["nodes"])
        return [file.view(sound["bufferView"]) for sound in found if sound]

    assert [sounds(parts[id]) for id in ("hall", "garden", "shared")] == [[each] for each in sounds(whole)]


def test_a_stops_file_is_renamed_only_when_that_stop_changes(tmp_path):
    tour, _, kitchen, _ = tours.three_stops()
    before = read_tour(tour.write(tmp_path / "tour.glb"))
    tour.prop(kitchen, "Kettle", (19, 1, 0))
    after = read_tour(tour.write(tmp_path / "tour.glb"))
    assert after.glbs.keys() - before.glbs.keys() == {after.index["stops"][0]["file"]}
    assert after.index["version"] != before.index["version"]


def test_a_stops_id_never_reaches_a_file_name_and_a_lost_start_is_the_first(tmp_path):
    tour = tours.TourFile(start="demolished")
    tour.stop("../index.html", "Hall", tours.RED)
    split = read_tour(tour.write(tmp_path / "tour.glb"))
    assert split.index["start"] == "../index.html"
    assert all("/" not in name and "index" not in name for name in split.glbs)


def test_any_damage_to_the_document_is_split_or_explained(whole, tmp_path):
    def members(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from members(value[key])

    rng, refused, binary = random.Random(1), 0, read_gltf(whole).binary
    for _ in range(100):
        document = dict(read_gltf(whole))
        holder, key = rng.choice(list(members(document)))
        holder[key] = rng.choice([None, 0, -1, 10**6, 0.5, "text", [], [0], {}])
        text = json.dumps(document).encode()
        body = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(binary), b"BIN\0")
            + binary
        )
        (tmp_path / "tour.glb").write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
        try:
            read_tour(tmp_path / "tour.glb")
        except UserError as error:
            refused += "is damaged" in error.message
    assert refused > 10
