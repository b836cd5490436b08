"""The start and the order of a tour change only when the artist asks."""

import bpy
import pytest

from ldm3d_blender.addon import session
from ldm3d_blender.api.worlds import capturing
from ldm3d_blender.panorama.mesh.world_mesh import BuiltFrom
from ldm3d_blender.panorama.rgbd import Facts, Pose
from ldm3d_blender.scene.export.contents import gather
from ldm3d_blender.scene.tour import stops
from ldm3d_blender.settings import ExportSettings
from tests.scene import stage

ldm3d = bpy.ops.ldm3d


def tour():
    """The worlds' names as the panel lists them, and the one that an export starts at."""
    scene = bpy.context.scene
    start = gather(scene, ExportSettings()).stops[0].worlds[0].world
    return [world.name for world in stops.in_order(scene)], start.name


@pytest.fixture
def add(scene, tmp_path):
    def added(name):
        made = stage.add_place(scene, tmp_path / name)
        made.name, made.location.x = name, 20 * len(stops.in_order(scene))
        stage.activate(made)
        return made

    return added


def filed(obj):
    """Moved into a collection of the artist's."""
    (home := bpy.data.collections.new("Mine")).objects.link(obj)
    bpy.context.scene.collection.objects.unlink(obj)
    bpy.context.scene.collection.children.link(home)


@pytest.mark.parametrize(
    "step",
    [
        lambda: None,
        lambda: ldm3d.make_stop(),
        lambda: ldm3d.show_stop(),
        lambda: ldm3d.add_link(to="Hall"),
        lambda: bpy.ops.object.duplicate(),
        lambda: filed(bpy.data.objects["Den"]),
    ],
)
def test_worlds_keep_the_order_in_which_they_came(add, step):
    filed(add("Hall"))
    add("Den"), add("Attic")
    step()
    names, start = tour()
    assert (names[:3], start) == (["Hall", "Den", "Attic"], "Hall")


def test_starring_a_stop_keeps_the_order(add):
    add("Hall"), add("Den")
    ldm3d.set_start()
    assert tour() == (["Hall", "Den"], "Den")


def test_a_stop_goes_last_wherever_its_collection_is(scene, add):
    bpy.data.scenes.new("Other").collection.children.link(shared := scene.collection.children[0])
    add("Hall")
    ldm3d.make_stop()
    shared.objects.link(den := add("Den"))
    scene.collection.objects.unlink(den)
    ldm3d.make_stop()
    assert tour() == (["Hall", "Den"], "Hall")


def test_an_appended_stop_goes_last_whatever_its_place_in_its_own_tour(scene, add, tmp_path):
    add("Hall"), add("Den")
    ldm3d.move_stop(steps=-1)
    assert tour() == (["Den", "Hall"], "Den")
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "other.blend"), copy=True)
    bpy.data.batch_remove([*stops.in_order(scene), *stops.collections(scene)])
    add("Yard")
    ldm3d.make_stop()
    with bpy.data.libraries.load(str(path)) as (_, wanted):
        wanted.collections = ["Den"]
    scene.collection.children.link(wanted.collections[0])
    assert tour() == (["Yard", "Den"], "Yard")


def test_the_next_stop_is_the_start_once_the_first_has_lost_its_world(scene, add):
    hall, _, _ = add("Hall"), add("Den"), add("Attic")
    ldm3d.move_stop(steps=-1)
    bpy.data.objects.remove(hall)
    assert tour() == (["Attic", "Den"], "Attic") and stops.start(scene).name == "Attic"


@pytest.mark.parametrize("then", [[-3], [-3, 3]])
def test_a_later_capture_goes_last_and_one_in_the_same_place_keeps_its_turn(scene, tmp_path, then):
    folders = {
        x: stage.save_place(tmp_path / f"{x}", facts=Facts(pose=Pose((x, 0, 1.6), 0))) for x in (3, -3)
    }
    for spots in ([3], then):
        built = [(folders[x], stage.sphere(), BuiltFrom()) for x in spots]
        session.run(capturing._place(scene, built, stage.SPHERE, []))
    found = gather(scene, ExportSettings()).stops
    assert [round(stop.worlds[0].matrix.translation.x) for stop in found] == [3, -3]


def test_an_appended_world_goes_last_though_it_came_first_in_its_own_file(scene, add, tmp_path):
    hall, _ = add("Hall"), add("Yard")
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "other.blend"), copy=True)
    bpy.data.batch_remove([hall])
    add("Den")
    with bpy.data.libraries.load(str(path)) as (_, wanted):
        wanted.objects = ["Hall"]
    scene.collection.objects.link(wanted.objects[0])
    assert tour() == (["Yard", "Den", "Hall"], "Yard")
