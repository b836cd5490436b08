"""What is read from an export's worlds: the first view, the poster, the floor plan and the packed meshes."""

import io
import zlib

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.gltf import geometry
from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.panorama import sphere
from ldm3d_blender.panorama.outlook import best_longitude
from ldm3d_blender.settings import ExportSettings
from ldm3d_blender.viewer.packing import EXTENSION, packed
from ldm3d_blender.viewer.tour import read_tour
from tests.scene import stage
from tests.scene.export.exporting import export
from tests.viewer import tours
from tests.viewer.tours import BLUE, GREEN, RED


@pytest.mark.parametrize("seed", range(5))
def test_the_first_view_is_of_the_furnished_side_not_a_near_wall_or_a_blank_one(seed):
    chance = np.random.default_rng(seed)
    color, distance = np.full((48, 96, 3), 180, np.uint8), np.full((48, 96), 5, np.float32)
    color[:, :48] = chance.integers(0, 255, (48, 48, 1))
    distance[:, :24] = 0.7
    shift = int(chance.integers(96))
    found = best_longitude(np.roll(color, shift, axis=1), np.roll(distance, shift, axis=1), centre=0)
    assert np.cos(found - sphere.longitudes(96)[(37 + shift) % 96]) > np.cos(0.3)


def test_only_stops_in_their_true_positions_share_a_plan(tmp_path):
    tour = tours.TourFile(start="hall")
    tour.stop("hall", "Hall", RED, (20, 0, 0), half=(2, 3))
    tour.stop("study", "Study", BLUE, (25.2, 0, -1), turn=90, half=(1, 3))
    tour.stop("upstairs", "Upstairs", GREEN, (20, 3, 0))
    tour.stop("first", "First", GREEN)
    tour.link(tour.stop("second", "Second", GREEN), "viewpoint", (0, 0, 1), glide=True)
    tour.stop("viewpoint", "Viewpoint", GREEN, (1, 0, 0))
    read = read_tour(tour.surveyed().write(tmp_path / "tour.glb"))
    groups = [[stop["id"] for stop in plan["stops"]] for plan in read.index["plans"]]
    assert groups == [["hall", "study"], ["upstairs"], ["first"], ["second", "viewpoint"]]
    plan = read.index["plans"][0]
    picture = Image.open(io.BytesIO(read.pictures[plan["file"]]))

    def at(x, z):
        return picture.getpixel(
            tuple(((np.array((x, z)) - plan["box"][:2]) / plan["box"][2:] * picture.size).astype(int))
        )

    assert at(18.5, 2.5)[:3] == pytest.approx(RED, abs=8) and at(27.5, -1.5)[:3] == pytest.approx(BLUE, abs=8)
    assert at(26, 1.5)[3] == 0
    tour.brand(floor_plan=False)
    assert read_tour(tour.write(tmp_path / "tour.glb")).index["plans"] == []


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    """A room that is red on its right, mirrored and turned, and seen toward +Y."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    folder, color = tmp_path_factory.mktemp("mirrored"), np.zeros((128, 256, 3), np.uint8)
    color[:, 128:], color[:20] = RED, BLUE
    world = stage.add_place(bpy.context.scene, folder / "room", color=color)
    world.scale.x, world.rotation_euler.z, world["ldm3d_arrival"] = -2, 1, (0, 1, 0.5)
    export(bpy.context.scene, folder / "room.glb", ExportSettings(), {})
    return folder / "room.glb"


def test_the_poster_is_turned_and_mirrored_as_its_world_is(mirrored):
    tour = read_tour(mirrored)
    poster = np.asarray(Image.open(io.BytesIO(tour.pictures[tour.index["stops"][0]["poster"]])))
    assert np.array([poster[400, 380], poster[400, 470], poster[5, 425]]) == pytest.approx(
        np.array([RED, (0, 0, 0), BLUE]), abs=8
    )


def test_packing_keeps_every_triangle_within_a_fraction_of_a_millimetre(mirrored):
    plain, small = Glb.read(mirrored), Glb.parse(packed(mirrored.read_bytes()))
    assert sum(map(len, small.views)) < 0.6 * sum(map(len, plain.views))
    for index, view in enumerate(small.all("bufferViews")):
        if about := view.get("extensions", {}).get(EXTENSION):
            planes = np.cumsum(np.frombuffer(zlib.decompress(small.views[index]), np.uint8), dtype=np.uint8)
            small.views[index] = planes.reshape(about["stride"], -1).T.tobytes()

    def faces(glb):
        (primitive,) = glb.all("meshes")[0]["primitives"]
        corners = geometry.accessor_array(glb, primitive["indices"]).reshape(-1, 3).tolist()
        edges = sorted(sorted(zip(face, face[1:] + face[:1], strict=True)) for face in corners)
        return edges, geometry.accessor_array(glb, primitive["attributes"]["POSITION"])

    assert faces(small)[0] == faces(plain)[0]
    assert faces(small)[1] == pytest.approx(faces(plain)[1], rel=2e-5)
