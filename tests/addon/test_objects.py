import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image

from ldm3d_blender.addon import session
from ldm3d_blender.api import worlds as world_tasks
from ldm3d_blender.api.panoramas import generating
from ldm3d_blender.panorama import library, store
from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.export.props import forms
from ldm3d_blender.scene.guides.corrections import regions_of
from ldm3d_blender.scene.viewport import selected_region
from ldm3d_blender.scene.world import embedded, modifier, placement
from tests.addon.tasks import advance_until, finish, ldm3d, worlds
from tests.panorama.furnished import furnished, labels, look_at
from tests.scene.stage import save_place

ROOM = furnished(rows=128, yaw=0)
CABINET, TABLE = map(look_at, ROOM.masks.values())


@pytest.fixture
def world(scene, tmp_path):
    store.save(replace(ROOM.rgbd, objects=labels(ROOM)), tmp_path / "room")
    return session.run(world_tasks.add(tmp_path / "room"))


def distance_to(world, point):
    bpy.context.view_layer.update()
    eye = np.array([0, 0, 1.6])
    return np.linalg.norm(np.subtract(world.ray_cast(eye, point - eye)[1], eye))


def test_clicks_set_add_and_take_away_and_the_tools_take_the_selection(world):
    cabinet, table = ROOM.masks.values()
    for look, mode, wanted in (
        (CABINET, "SET", cabinet),
        (TABLE, "ADD", cabinet | table),
        (CABINET, "SUBTRACT", table),
    ):
        ldm3d.select(look=look, mode=mode)
        assert np.array_equal(selected_region.mask(world), wanted)
    ldm3d.make_sky()
    assert regions_of(world)[0].mask == selected_region.as_text(world)
    ldm3d.select(look=TABLE, mode="SUBTRACT")
    assert not selected_region.as_text(world)


def test_lift_out_leaves_the_wall_and_a_prop_and_solving_again_agrees(world):
    front = (0.8, 2.2, 0.7)
    assert distance_to(world, front) == pytest.approx(2.51, abs=0.05)
    ldm3d.select(look=CABINET)
    ldm3d.lift_out()
    prop = bpy.context.view_layer.objects.active
    assert prop != world and prop.data.uv_layers and prop.select_get()
    assert np.allclose(prop.matrix_world.translation, (0.8, 2.5, 0), atol=0.2)
    assert not selected_region.as_text(world)
    assert np.array_equal(embedded.objects(world) > 0, ROOM.masks["table"])
    assert distance_to(world, front) == pytest.approx(3.31, abs=0.05)
    ldm3d.solve_shape()
    assert distance_to(world, front) == pytest.approx(3.31, abs=0.05)


@pytest.mark.parametrize("slower", [0, 1], ids=["the first is slower", "the second is slower"])
def test_removals_that_overlap_in_time_all_arrive_and_take_their_corrections_along(world, slower):
    ldm3d.make_sky(look=(180, 30, 20))
    ldm3d.select(look=CABINET)
    ldm3d.set_distance(distance=1.5)
    ldm3d.remove_object(in_background=True)
    ldm3d.select(look=TABLE)
    ldm3d.lift_out(in_background=True)
    held = session.runner.tasks.pop(slower)
    finish()
    session.runner.tasks.append(held)
    finish()
    assert not embedded.objects(world).any()
    assert [each.kind for each in regions_of(world)] == ["sky"]
    assert distance_to(world, (0.8, 2.2, 0.7)) == pytest.approx(3.31, abs=0.05)
    (prop,) = world.children
    surface = prop.active_material.node_tree.get_output_node("ALL").inputs["Surface"]
    assert forms.is_exact(surface, prop.data)


def test_a_selection_goes_with_its_picture(world, tmp_path):
    ldm3d.select(look=CABINET)
    session.run(world_tasks.swap(world, save_place(tmp_path / "park", "park")))
    assert not selected_region.as_text(world)


@pytest.fixture
def sam(enabled, segment_anything):
    enabled.python, enabled.device, enabled.objects_folder = sys.executable, "cpu", str(segment_anything)
    yield
    enabled.python = enabled.objects_folder = ""


def overlap(mask, truth):
    mask = np.asarray(Image.fromarray(mask).resize(truth.shape[::-1]))
    return (mask & truth).sum() / (mask | truth).sum()


def test_import_shows_the_world_and_then_finds_its_furniture(sam, tmp_path, data_folder):
    room = furnished(yaw=200)
    Image.fromarray(room.rgbd.color).save(color := tmp_path / "color.png")
    Image.fromarray((room.distance * 1000).astype(np.uint16)).save(depth := tmp_path / "depth.png")
    ldm3d.import_panorama(filepath=str(color), depth_filepath=str(depth), in_background=True)
    advance_until(worlds)
    assert embedded.objects(worlds()[0]) is None
    finish()

    (world,) = worlds()
    assert embedded.record(world).origin.operation == "import"
    assert [each.name for each in library.folders(data_folder)] == [embedded.panorama_name(world)]
    assert len(np.unique(embedded.objects(world))) == 3
    for mask in room.masks.values():
        assert overlap(selected_region.object_at(world, *look_at(mask)), mask) > 0.75


def test_a_click_outlines_what_no_stored_object_covers(sam, tmp_path):
    room = furnished()
    store.save(room.rgbd, tmp_path / "room")
    world = session.run(world_tasks.add(tmp_path / "room"))
    shape = embedded.shape_file(world)
    ldm3d.select(look=look_at(room.masks["cabinet"]))
    assert overlap(selected_region.mask(world), room.masks["cabinet"]) > 0.85
    assert embedded.shape_file(world) == shape


def test_a_variation_is_one_entry_with_the_panels_resolution_and_its_objects(
    scene, fast, sam, data_folder, monkeypatch
):
    def draw_a_room(machine, settings, output):
        """Random weights draw noise, which takes long to search."""
        store.save(replace(ROOM.rgbd, origin=Origin("generate", settings=settings.values())), output)
        yield from ()
        return output

    monkeypatch.setattr(generating, "generate", draw_a_room)
    scene.ldm3d.size.resolution = "2k"
    ldm3d.vary(prompt="a hall", variations=1, seed=7)
    (folder,) = library.folders(data_folder)
    made = store.load(folder)
    assert len(made.color) == 2 * len(ROOM.rgbd.color) and made.objects.any()
    ldm3d.history_reuse()
    assert (scene.ldm3d.generate.prompt, scene.ldm3d.generate.seed) == ("a hall", 7)


def test_the_tint_lies_just_before_the_selected_thing_in_a_turned_and_moved_world(world):
    ldm3d.rebuild(mesh="layered", triangles=5000)
    ldm3d.select(look=CABINET)
    world.location = 5, 1, 0
    modifier.set_control(world, modifier.ROTATION, 1)
    modifier.set_control(world, modifier.SCALE, 2)
    points, uv = selected_region.surface(world, bpy.context.evaluated_depsgraph_get())
    assert len(points) == 3 * sum(len(f.vertices) - 2 for f in world.data.polygons if not f.material_index)
    assert any(face.material_index for face in world.data.polygons)
    mask = selected_region.mask(world)
    columns, rows = (uv.reshape(-1, 3, 2).mean(axis=1) * mask.shape[::-1]).astype(int).T
    tinted = points.reshape(-1, 3, 3).mean(axis=1)[mask[::-1][rows, columns]]
    # The cabinet, in the panorama's metres.
    middle = placement.local_frame(world).inverted() @ Vector(np.median(tinted, axis=0))
    assert middle[:2] == pytest.approx((0.8, 2.3), abs=0.4) and 0 < middle.z < 1.5
    eye = Vector((0, 0, 3.2))
    rays = [Vector(point) - eye for point in tinted]
    shares = [ray.length / (world.ray_cast(eye, ray)[1] - eye).length for ray in rays]
    assert np.median(shares) == pytest.approx(0.99, abs=0.005)


def test_what_is_lifted_from_an_opening_stands_before_the_wall_that_closes_it(tmp_path):
    room = furnished(["table"], rows=128, yaw=0)
    is_opening = pixel_directions(128, 256)[..., 1] > np.cos(np.radians(12))
    store.save(replace(room.rgbd, depth=np.where(is_opening, 2, 1) * room.rgbd.depth), tmp_path / "room")
    world = session.run(world_tasks.add(tmp_path / "room"))
    assert distance_to(world, (0, 1, 1.6)) > 5
    ldm3d.lift_out(look=(0, 0, 30))
    (prop,) = world.children
    assert distance_to(world, (0, 1, 1.6)) == pytest.approx(2.9, abs=0.05)
    assert (
        bpy.context.scene.ray_cast(bpy.context.evaluated_depsgraph_get(), (0, 0, 1.6), (0, 1, 0))[4] == prop
    )
