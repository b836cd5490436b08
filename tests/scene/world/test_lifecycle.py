import shutil
from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.imaging.color import to_srgb
from ldm3d_blender.panorama import store
from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.scene.blender import image_files, pixels
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.world import embedded, material, mesh_object, modifier, placement, state
from ldm3d_blender.scene.world import lifecycle as worlds
from tests.gltf import read_gltf
from tests.panorama import rooms
from tests.scene import stage
from tests.scene.stage import LAYERED, SPHERE, evaluated, layered, save_place, sphere

EYE = (0, 0, 1.6)


def reach(world):
    return np.linalg.norm(evaluated(world) - EYE, axis=1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def nudge(world, index=700):
    world.data.vertices[index].co.z += 0.25
    world.data.update()


def test_vertices_lie_at_the_panoramas_distances(world):
    mesh = sphere()
    assert evaluated(world) == pytest.approx(mesh.directions * mesh.distances[:, None] + EYE, abs=1e-4)
    assert not world.data.validate()
    assert not world.visible_shadow
    assert state.worlds(bpy.context.scene) == [world]


def test_a_render_from_the_eye_is_the_panorama(scene, world, tmp_path):
    stage.see_all_round(staging.add_eye_camera(scene, world))
    seen = to_srgb(stage.render(scene, tmp_path, (256, 128))) * 255
    assert np.abs(seen - stage.place()[0]).mean() < 1.5


def test_scale_and_rotation_keep_the_floor(world):
    before = evaluated(world)
    modifier.set_control(world, "Scale", 2)
    modifier.set_control(world, "Rotation", np.pi / 2)
    assert evaluated(world) == pytest.approx(2 * before[:, [1, 0, 2]] * (-1, 1, 1), abs=1e-4)
    assert placement.eye(world)[:] == pytest.approx((0, 0, 3.2))
    assert [data.path_resolve(path) for _, data, path in modifier.controls(world)][:2] == [2, 1]


def test_no_depth_strength_is_a_dome_on_the_floor(world):
    modifier.set_control(world, "Depth Strength", 0)
    heights = evaluated(world)[:, 2]
    assert heights.min() == pytest.approx(0, abs=0.005)
    assert np.ptp(reach(world)[heights > 0.1]) < 0.02


@pytest.mark.parametrize("far", [10, 90, 400])
def test_far_distance_places_the_sky_and_keeps_layers_in_order(scene, tmp_path, far):
    world, distances = stage.add_place(scene, tmp_path / "park", "park"), sphere("park").distances
    modifier.set_control(world, "Far Distance", far)
    assert reach(world).max() == pytest.approx(far, rel=0.003)
    assert reach(world) == pytest.approx(mesh_object.pulled_in(distances, far), rel=1e-4)
    assert (np.diff(mesh_object.pulled_in(np.geomspace(1, 1e4, 99), far)) > 0).all()


def test_panorama_direction_undoes_every_turn(scene, tmp_path):
    mesh = sphere(tilt=rooms.tilted(7))
    world = worlds.add_world(scene, save_place(tmp_path / "room"), mesh, SPHERE)
    world.location, world.rotation_euler, world.scale = (3, 1, 2), (0.3, 0.2, 1), (-2, 1, 1.5)
    modifier.set_control(world, "Rotation", 0.8)
    for index, position in list(enumerate(evaluated(world)))[::300]:
        found = placement.panorama_direction(
            world, world.matrix_world @ Vector(position) - placement.eye(world)
        )
        assert found[:] == pytest.approx(sphere().directions[index], abs=1e-4)


def test_the_file_carries_the_whole_folder(scene, tmp_path):
    image_files.write_exr(np.full((8, 16, 3), 7, np.float32), tmp_path / "light.exr")
    world = stage.add_place(scene, tmp_path / "room", exr=tmp_path / "light.exr")
    original, record = contents(tmp_path / "room"), store.read_record(tmp_path / "room")
    shutil.rmtree(tmp_path / "room")
    world.name = "Renamed"
    stage.reopen(tmp_path / "world.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "world.blend")) as (_, appended):
        appended.objects = ["Renamed"]
    (world,) = appended.objects
    embedded.write_panorama(world, tmp_path / "again")
    assert contents(tmp_path / "again") == original
    assert (embedded.record(world), embedded.panorama_name(world)) == (record, "room")
    assert not mesh_object.is_edited(world)


def test_unpacked_images_still_serve(world, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "world.blend"))
    bpy.ops.file.unpack_all(method="WRITE_LOCAL")
    embedded.write_panorama(world, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "room")
    shutil.rmtree(tmp_path / "textures")
    with pytest.raises(UserError, match="has lost"):
        embedded.write_panorama(world, tmp_path / "third")


def test_undo_brings_back_the_earlier_panorama(world, tmp_path):
    bpy.ops.ed.undo_push(message="Room")
    worlds.replace_panorama(world, save_place(tmp_path / "park", "park"), sphere("park"))
    bpy.ops.ed.undo_push(message="Park")
    for step, name in ((bpy.ops.ed.undo, "room"), (bpy.ops.ed.redo, "park")):
        step()
        embedded.write_panorama(bpy.data.objects["Café"], tmp_path / f"{name} again")
        assert contents(tmp_path / f"{name} again") == contents(tmp_path / name)


def test_paint_is_written_and_outlives_a_new_panorama(world, tmp_path):
    painted = embedded.color_image(world)
    stage.paint(painted, (1, 0, 0))
    embedded.write_panorama(world, tmp_path / "painted")
    color, name = store.load(tmp_path / "painted").color, painted.name
    assert (color[:64] == (255, 0, 0)).all()
    assert (color[64:] == stage.place()[0][64:]).all()
    painted.pack()
    assert embedded.is_repainted(world)
    worlds.replace_panorama(world, save_place(tmp_path / "park", "park"), sphere("park"))
    stage.reopen(tmp_path / "world.blend")
    assert bpy.data.images[name].pixels[-4:] == (1, 0, 0, 1)


def test_a_replaced_picture_is_written_at_its_own_size(world, tmp_path):
    Image.new("RGB", (64, 32), (10, 200, 30)).save(tmp_path / "mine.jpg")
    material.picture_node(world.active_material).image = bpy.data.images.load(str(tmp_path / "mine.jpg"))
    embedded.write_panorama(world, tmp_path / "mine")
    assert store.read_record(tmp_path / "mine").width == 64
    assert store.load(tmp_path / "mine").color[5, 5] == pytest.approx((10, 200, 30), abs=2)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("edited", [False, True])
def test_changing_a_copy_leaves_the_original(world, tmp_path, linked, edited):
    if edited:
        nudge(world)
    before, picture = evaluated(world), embedded.color_image(world)
    stage.activate(world)
    bpy.ops.object.duplicate(linked=linked)
    copy = bpy.context.object
    modifier.set_control(copy, "Scale", 3)
    worlds.replace_panorama(copy, save_place(tmp_path / "park", "park"), sphere("park"))
    worlds.replace_mesh(copy, layered("park"), LAYERED)
    assert (evaluated(world) == before).all()
    assert embedded.color_image(world) == picture != embedded.color_image(copy)
    assert (embedded.panorama_name(world), embedded.panorama_name(copy)) == ("room", "park")


def test_rebuilding_keeps_the_artists_settings_and_leaves_no_litter(world):
    world.location.x = 5
    modifier.set_control(world, "Far Distance", 33)
    world.modifiers.new("Mine", "SMOOTH")
    main = world.active_material
    main.node_tree.nodes["Emission"].inputs["Strength"].default_value = 2
    before = stage.inventory()
    for _ in range(2):
        worlds.replace_mesh(world, layered(), LAYERED)
    assert worlds.mesh_settings(world) == LAYERED
    assert [face.material_index for face in world.data.polygons] == layered().is_fill.tolist()
    assert (np.asarray(pixels.picture(material.picture(material.fill(world)))) == layered().fill).all()
    assert material.fill(world).node_tree.nodes["Emission"].inputs["Strength"].default_value == 2
    worlds.replace_mesh(world, sphere(far=70.0), SPHERE)
    assert (world.location.x, modifier.get_control(world, "Far Distance"), len(world.modifiers)) == (5, 33, 2)
    assert world.data.materials[:] == [main]
    assert stage.inventory() == before


def test_far_distance_follows_the_depth_until_it_is_set(world):
    worlds.replace_mesh(world, sphere(far=300.0), SPHERE)
    assert modifier.get_control(world, "Far Distance") == 300


@pytest.mark.parametrize("mesh", [sphere, layered])
@pytest.mark.parametrize("edit", ["vertex", "face", "uv"])
def test_edits_are_seen_even_in_edit_mode(world, mesh, edit):
    worlds.replace_mesh(world, mesh(), SPHERE if mesh is sphere else LAYERED)
    stage.activate(world)
    bpy.ops.object.mode_set(mode="EDIT")
    assert not mesh_object.is_edited(world)
    editing = bmesh.from_edit_mesh(world.data)
    face = next(iter(editing.faces))
    if edit == "vertex":
        face.verts[0].co.x += 0.001
    elif edit == "face":
        editing.faces.remove(face)
    else:
        face.loops[0][editing.loops.layers.uv.active].uv.x += 0.01
    assert mesh_object.is_edited(world)


def test_a_result_can_land_during_edit_mode(world):
    stage.activate(world)
    bpy.ops.object.mode_set(mode="EDIT")
    next(iter(bmesh.from_edit_mesh(world.data).verts)).co.z = 9
    worlds.replace_mesh(world, layered(), LAYERED)
    assert (world.mode, worlds.mesh_settings(world)) == ("EDIT", LAYERED)
    assert worlds.restore_edited(world)
    assert world.data.vertices[0].co.z == 9


def test_an_edited_sphere_waits_in_the_file_for_the_switch_back(world, tmp_path):
    assert not worlds.restore_edited(world)
    nudge(world)
    before = evaluated(world)
    worlds.replace_mesh(world, layered(), LAYERED)
    stage.reopen(tmp_path / "world.blend")
    world = bpy.data.objects["Café"]
    assert not mesh_object.is_edited(world)
    assert worlds.restore_edited(world)
    assert (evaluated(world) == before).all()
    assert mesh_object.is_edited(world)


def test_an_edited_layered_mesh_survives_a_rebuild(world, tmp_path):
    worlds.replace_mesh(world, layered(), LAYERED)
    world.data.vertices[0].co.z = 9
    worlds.replace_mesh(world, layered(), replace(LAYERED, head_travel=1))
    stage.reopen(tmp_path / "world.blend")
    assert bpy.data.meshes["Café (edited)"].vertices[0].co.z == 9


@pytest.mark.parametrize(
    ("operation", "parent", "stays_on"),
    [
        ("upscale", "room", True),
        ("repaint", "room", True),
        ("remix", "room", False),
        ("upscale", "hall", False),
    ],
)
def test_an_edited_layered_mesh_is_worn_only_by_the_same_place(world, tmp_path, operation, parent, stays_on):
    worlds.replace_mesh(world, layered(), LAYERED)
    world.data.vertices[0].co.z = 9
    folder = save_place(
        tmp_path / "new",
        "park",
        origin=Origin(operation, parent=parent, keeps_shape=operation in ("upscale", "repaint")),
    )
    (note,) = worlds.replace_panorama(world, folder, layered("park"))
    stage.reopen(tmp_path / "world.blend")
    world = bpy.data.objects["Café"]
    edited = world.data if stays_on else bpy.data.meshes["Café (edited)"]
    assert edited.vertices[0].co.z == 9 and edited.name in note
    assert (reach(world).max() < 20) == stays_on
    assert pixels.file_bytes(embedded.color_image(world)) == (folder / store.COLOR).read_bytes()


@pytest.mark.parametrize("while_layered", [False, True])
def test_an_edited_sphere_takes_new_distances_and_keeps_its_edit(world, tmp_path, while_layered):
    vertex = world.data.vertices[700]
    vertex.co = Vector(EYE).lerp(vertex.co, 0.5)
    folder, new = save_place(tmp_path / "other", seed=1), sphere(seed=1, tilt=rooms.tilted(4))
    if while_layered:
        worlds.replace_mesh(world, layered(), LAYERED)
        worlds.replace_panorama(world, folder, layered(seed=1))
        assert not worlds.restore_edited(world)
        worlds.replace_mesh(world, new, SPHERE)
    else:
        worlds.replace_panorama(world, folder, new)
    expected = new.directions * new.distances[:, None]
    expected[700] /= 2
    assert evaluated(world) == pytest.approx(expected + EYE, abs=1e-3)
    assert pixels.file_bytes(embedded.color_image(world)) == (folder / store.COLOR).read_bytes()


def test_geometry_that_the_artist_adds_stays_put(world):
    stage.activate(world)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add(size=2)
    bpy.ops.object.mode_set(mode="OBJECT")
    modifier.set_control(world, "Depth Strength", 0.5)
    worlds.replace_mesh(world, sphere(seed=1), SPHERE)
    assert np.abs(evaluated(world)[-8:]) == pytest.approx(1)


def test_the_depth_view_is_packed_and_replaced(world, tmp_path):
    assert embedded.depth_view(world) is None
    for width in (8, 16):
        Image.new("RGB", (width, 4)).save(tmp_path / "view.png")
        worlds.replace_mesh(
            world, sphere(), SPHERE, worlds.BuiltFrom(depth_view=(tmp_path / "view.png").read_bytes())
        )
    assert embedded.depth_view(world).size[0] == 16
    assert len(bpy.data.images) == 4


def test_blenders_own_export_of_a_world_is_unlit(world, tmp_path):
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "plain.glb"))
    gltf = read_gltf(tmp_path / "plain.glb")
    assert "KHR_materials_unlit" in gltf["materials"][0]["extensions"]
    assert gltf.picture(gltf.primitives("Café")[0]).size == (256, 128)
    assert gltf.positions("Café")[:, 1].max() == pytest.approx(2.7, abs=0.01)


def test_a_bad_folder_changes_nothing(scene, world, tmp_path):
    before = stage.inventory()
    (save_place(tmp_path / "broken") / store.DEPTH).unlink()
    with pytest.raises(UserError, match=r"depth\.png"):
        worlds.replace_panorama(world, tmp_path / "broken", sphere())
    with pytest.raises(UserError, match="flat"):
        worlds.add_world(scene, save_place(tmp_path / "flat", projection="flat"), sphere(), SPHERE)
    assert stage.inventory() == before


def test_a_world_from_a_newer_version_is_refused(world):
    world["ldm3d"]["format"] += 1
    with pytest.raises(UserError, match="newer"):
        embedded.record(world)


@pytest.mark.parametrize("is_packed", [False, True])
def test_paint_on_the_fill_outlives_a_rebuild(world, tmp_path, is_packed):
    worlds.replace_mesh(world, layered(), LAYERED)
    fill = material.picture(material.fill(world))
    fill.name = "Retouched"
    stage.paint(fill, (1, 0, 0))
    if is_packed:
        fill.pack()
    worlds.replace_mesh(world, sphere(), SPHERE)
    stage.reopen(tmp_path / "kept.blend")
    assert tuple(pixels.raw(bpy.data.images["Retouched"])[0, 0, :3]) == (1, 0, 0)


@pytest.mark.parametrize("is_packed", [False, True])
def test_paint_on_the_depth_is_written_and_outlives_a_new_panorama(world, tmp_path, is_packed):
    depth = world["ldm3d"]["depth"]
    depth.name = "Retouched"
    stage.paint(depth, (0.25, 0.25, 0.25))
    if is_packed:
        depth.pack()
    embedded.write_panorama(world, tmp_path / "out")
    written, before = (store.load(tmp_path / name).depth for name in ("out", "room"))
    assert written[:64] == pytest.approx(0.25, abs=1e-4)
    assert written[64:] == pytest.approx(before[64:], abs=1e-4)
    worlds.replace_panorama(world, save_place(tmp_path / "park", "park"), sphere("park"))
    stage.reopen(tmp_path / "kept.blend")
    assert pixels.raw(bpy.data.images["Retouched"])[0, 0, 0] == pytest.approx(0.25, abs=1e-4)


def test_a_sphere_whose_uv_map_is_renamed_takes_new_distances(world, tmp_path):
    world.data.uv_layers[0].name = "Mine"
    world.data.vertices[5].co.z += 0.1
    worlds.replace_panorama(world, save_place(tmp_path / "park", "park"), sphere("park"))
    assert reach(world).max() > 80
