"""Real renders in a second Blender, held to ray-traced truth."""

import time

import bpy
import numpy as np
import psutil
import pytest
from mathutils import Vector
from PIL import Image

from ldm3d_blender.api.panoramas import capturing
from ldm3d_blender.api.worlds.capturing import capture
from ldm3d_blender.errors import Cancelled, UserError
from ldm3d_blender.jobs.runner import Runner
from ldm3d_blender.panorama import library, store
from ldm3d_blender.panorama.hidden import tiles
from ldm3d_blender.panorama.objects.prop import Prop
from ldm3d_blender.panorama.reading import openimageio
from ldm3d_blender.panorama.sphere import pixel_directions
from ldm3d_blender.scene.capture import placing
from ldm3d_blender.scene.export.contents import gather
from ldm3d_blender.scene.tour import links, stops, views
from ldm3d_blender.scene.world import embedded, placement
from ldm3d_blender.scene.world.lifted import add_prop
from ldm3d_blender.settings import ExportSettings, MachineSettings
from ldm3d_blender.settings.capturing import CaptureSettings, Shoot
from tests.panorama import rooms
from tests.panorama.rooms import Block, Place
from tests.scene import stage
from tests.scene.capture.sets import add_block, add_marker, material, shader
from tests.waiting import is_gone, wait_until

SMALL = CaptureSettings(width=128, samples=1, head_travel=0)
RAYS = pixel_directions(64, 128)
ROOM = rooms.room(furniture=0)
GROUND = Block((-20, -20, -1), (20, 20, 0))


def run(settings=SMALL, watch=lambda task: None, **where):
    """The worlds, their folders in the same order, and what was said."""
    tasks, machine = [], MachineSettings()
    worlds = Runner().run(capture(machine, settings, **where), lambda task: (tasks.append(task), watch(task)))
    folders = [library.location(machine.data_path) / world["ldm3d"]["name"] for world in worlds]
    return worlds, folders, " ".join(tasks[0].notices)


def errors(folder, place, eye, rays=RAYS):
    true = np.minimum(place.trace(eye, rays)[1], 1e4)
    return abs(store.load_shape(folder).shape.distance / true - 1)


def facts(scene):
    owners = (
        scene.render,
        scene.cycles,
        scene.view_settings,
        scene.render.image_settings,
        scene.view_layers[0],
    )
    values = [
        str(getattr(owner, each.identifier))
        for owner in owners
        for each in owner.bl_rna.properties
        if each.type != "POINTER"
    ]
    objects = [
        (obj.name, obj.hide_render, obj.hide_get(view_layer=scene.view_layers[0])) for obj in scene.objects
    ]
    return values, objects, scene.world, scene.camera, bpy.data.filepath


def test_an_unlit_grey_box_in_centimetres_becomes_a_world_in_its_place_in_a_scene_of_its_own(scene):
    scene.unit_settings.scale_length = 0.01
    for block in ROOM.shapes:
        add_block(block, unit=0.01)
    scene.cursor.location = 50, -100, 0
    scene.render.resolution_percentage, scene.render.use_border, scene.render.border_max_x = 50, True, 0.3
    scene.cycles.use_denoising = False
    before = facts(scene)
    (world,), (folder,), said = run(CaptureSettings(width=128, samples=4))
    assert facts(scene) == before
    assert errors(folder, ROOM, (0.5, -1, 1.6)).max() < 0.001
    assert placement.eye(world)[:] == pytest.approx((50, -100, 160), abs=0.1)
    assert placement.size(world) == pytest.approx(100)
    assert "lit neutrally" in said and "1.6 m up" in said
    grey = store.load(folder).color.mean(axis=-1)
    faces = [grey[30:34, column : column + 4].mean() for column in (0, 30, 62, 94)] + [grey[-4:].mean()]
    assert min(faces) > 90 and max(faces) < 230
    assert all(abs(a - b) > 3 for a, b in zip(faces, [*faces[1:4], faces[0], faces[1]], strict=True))
    shown = bpy.context.scene
    assert shown != scene and shown.unit_settings.scale_length == scene.unit_settings.scale_length
    (stop,) = gather(shown, ExportSettings()).stops
    assert [each.world for each in stop.worlds] == [world] and not stop.props


def test_no_depth_lies_between_surfaces_at_glass_fog_veils_or_edges(scene):
    wall, pane = Block((-9, 6, 0), (9, 7, 9)), Block((-3, 2, 0), (-1, 2.05, 3))
    net, sheer = Block((2, -1, 0), (2.01, 1, 3)), Block((-1, 2, 0.1), (1, 2.01, 3))

    def glow(graph):
        parts = shader("BsdfTransparent")(graph), shader("BsdfDiffuse", Color=(0.1, 0.1, 0.1, 1))(graph)
        return graph.add("ShaderNodeAddShader", dict(enumerate(parts))).outputs[0]

    add_block(GROUND)
    add_block(wall, material(shader("Emission", Strength=500)))
    add_block(pane, material(shader("BsdfGlass")))
    add_block(net, material(shader("BsdfPrincipled", Alpha=0.7)))
    add_block(sheer, material(shader("BsdfPrincipled", Alpha=0.4)))
    add_block(Block((-2, -4, 0.1), (2, -2, 3)), material(volume=shader("VolumeScatter", Density=2)))
    add_block(Block((-2.01, -0.3, 2), (-2, 0.3, 3)), material(glow))
    scene.cycles.use_denoising = False
    _, (folder,), said = run(CaptureSettings(width=128, samples=2), points=[(0, 0, 1.5)])
    assert errors(folder, Place((GROUND, wall, pane, net)), (0, 0, 1.5)).max() < 0.001
    assert store.load_shape(folder).shape.eye_height == pytest.approx(1.5, abs=0.001)
    assert openimageio.read(folder / store.EXR).values[20, 78] == pytest.approx(500, rel=0.01)
    assert "neutral" not in said


def test_a_saved_file_keeps_its_textures_and_paint_and_runs_nothing(scene, tmp_path):
    def showing(name):
        Image.new("RGB", (4, 4), (0, 200, 0)).save(tmp_path / name)
        image = bpy.data.images.load(str(tmp_path / name))
        color = lambda graph: graph.add("ShaderNodeTexImage", image=image).outputs[0]  # noqa: E731
        return image, material(lambda graph: shader("Emission", Color=color(graph))(graph))

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "my scène.blend"))
    (ahead, first), (behind, second), (lost, third) = map(showing, ("a.png", "b.png", "lost.png"))
    add_block(Block((-1, 2, 0), (1, 3, 3)), first)
    add_block(Block((-1, -3, 0), (1, -2, 3)), second)
    add_block(Block((2, -1, 0), (3, 1, 3)), third)
    ahead.filepath, lost.filepath = "//a.png", "//gone.png"
    behind.pixels[:] = [0, 0, 1, 1] * 16
    script = bpy.data.texts.new("trap.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    scene.timeline_markers.new("Cut", frame=1).camera = add_marker("Other", (9, 9, 9), is_camera=True)
    _, (folder,), said = run(points=[(0, 0, 1.5)])
    color = store.load(folder).color
    assert color[32, 64].tolist() == [0, 200, 0] and color[32, 0].tolist() == [0, 0, 255]
    assert "missing files: gone.png." in said
    assert not (tmp_path / "ran").exists()
    assert ahead.filepath == "//a.png" and behind.is_dirty and not behind.packed_file


def test_several_markers_give_a_linked_tour_whose_stops_a_second_capture_takes_over(scene):
    screen = Block((-10, 1.5, 0), (10, 1.6, 2.7))
    for block in (*ROOM.shapes, screen):
        add_block(block)
    markers = [
        add_marker("Hall", (0, 0, 0)),
        add_marker("Window", (2, 0, 1.2), is_camera=True, rotation=(70, 0, 90)),
        add_marker("Closet", (0, 2.5, 0)),
    ]
    worlds, folders, _ = run(objects=markers)
    shown = bpy.context.scene
    assert [each.name for each in stops.collections(shown)] == ["Hall", "Window", "Closet"]
    assert [world.visible_get() for world in worlds] == [True, False, False]
    frame = np.array(placement.floor_frame(worlds[1]).to_3x3())
    assert frame[:, 1] == pytest.approx((-1, 0, 0), abs=1e-5)
    assert placement.eye(worlds[1])[:] == pytest.approx((2, 0, 1.2), abs=0.001)
    assert errors(folders[1], Place((*ROOM.shapes, screen)), (2, 0, 1.2), RAYS @ frame.T).max() < 0.001
    found = {
        (obj.users_collection[0].name, links.target_of(obj).name, bool(obj[links.GLIDE]))
        for obj in filter(links.is_link, shown.objects)
    }
    pairs = {("Hall", "Window", True), ("Hall", "Closet", False)}
    assert found == pairs | {(b, a, glide) for a, b, glide in pairs}

    shown.view_layers[0].update()
    places = {obj: obj.matrix_world.translation[:] for obj in filter(links.is_link, shown.objects)}
    door = links.leading_to(shown, worlds[1])[0]
    for holder in (worlds[1], door):
        views.set_view(holder, worlds[1], Vector((1, 0, 0)))
    lifted = add_prop(
        worlds[0], Prop(np.zeros(3), np.eye(4, 3), np.arange(4)[None], np.eye(4, 2), b"a picture")
    )
    markers[1].rotation_euler.z = 0
    again, _, said = run(objects=markers[:2])
    assert not lifted.visible_get()
    for link in (None, door):
        assert views.view_of(again[1], link)[:] == pytest.approx((1, 0, 0), abs=1e-5)
    assert bpy.context.scene == shown and "exported too, unless you delete them: Closet capture." in said
    exported = {
        stop.name: [each.world for each in stop.worlds] for stop in gather(shown, ExportSettings()).stops
    }
    assert exported == {"Hall": again[:1], "Window": again[1:], "Closet": worlds[2:]}
    assert len(list(filter(links.is_link, shown.objects))) == len(places)
    assert all(obj.matrix_world.translation[:] == pytest.approx(at, abs=1e-4) for obj, at in places.items())
    assert [world.visible_get() for world in (*worlds, *again)] == [False, False, False, True, False]


def test_captures_stay_paired_with_their_source_through_renaming_copying_and_reopening(scene, tmp_path):
    shown = placing.scene_for(scene)
    scene.name, shown.name = "Castle", "For the headset"
    bpy.data.scenes.new(shown["ldm3d_captured_from"])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "castle.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "castle.blend"))
    scene, shown = bpy.data.scenes["Castle"], bpy.data.scenes["For the headset"]
    assert placing.scene_to_capture(shown) == scene and placing.scene_for(scene) == shown
    twin = scene.copy()
    twin.name = "A copy"
    assert placing.scene_to_capture(shown.copy()) == scene
    assert placing.scene_for(twin) != shown and placing.source_of(shown) == scene
    bpy.data.scenes.remove(scene)
    with pytest.raises(UserError, match="captures of Castle, which is no longer in this file"):
        placing.scene_to_capture(shown)


def test_capturing_again_after_a_rename_renders_the_source(scene):
    add_block(GROUND)
    run(points=[(0, 0, 1.5)])
    shown, scene.name = bpy.context.scene, "Castle"
    bpy.context.window.scene = scene
    add_block(wall := Block((-9, 3, 0), (9, 4, 9)))
    bpy.context.window.scene = shown
    _, (folder,), _ = run(points=[(0, 0, 1.5)])
    assert bpy.context.scene == shown and len(bpy.data.scenes) == 2
    assert errors(folder, Place((GROUND, wall)), (0, 0, 1.5)).max() < 0.001


def test_what_is_hidden_is_rendered_through_a_window_and_stays_with_the_world(scene, tmp_path):
    scene.unit_settings.scale_length = 0.01
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    pillar, post = Block((1, 0.7, 0), (1.2, 1.3, 3)), Block((4, 0.7, 0), (4.2, 1.3, 3))
    wall = Block((7, -9, 0), (8, 9, 9))
    for block, color in (GROUND, (0, 1, 0)), (pillar, (0, 0, 1)), (post, (1, 0, 0)), (wall, (1, 1, 1)):
        add_block(block, material(shader("Emission", Color=(*color, 1))), unit=0.01)
    add_block(
        Block((2, -3, 0), (2.01, 3, 4)), material(shader("BsdfGlass", Roughness=0, IOR=1.01)), unit=0.01
    )
    bpy.ops.mesh.primitive_plane_add(size=600, location=(250, 0, 0), rotation=(0, np.pi / 2, 0))
    bpy.context.object.data.materials.append(material(shader("BsdfGlass", Roughness=0, IOR=1.5)))
    camera = add_marker("Eye", (0, 100, 150), is_camera=True, rotation=(90, 0, -50))
    (world,), (folder,), _ = run(CaptureSettings(width=256, samples=1), objects=[camera])
    frame, place = (
        np.array(placement.floor_frame(world).to_3x3().normalized()),
        Place((GROUND, pillar, post, wall)),
    )
    assert errors(folder, place, (0, 1, 1.5), pixel_directions(128, 256) @ frame.T).max() < 0.001
    embedded.write_panorama(world, tmp_path / "again")
    hidden = store.load(tmp_path / "again").hidden
    x, y, z = np.moveaxis(hidden.points() @ frame.T + (0, 1, 1.5), -1, 0)
    on_post = (abs(x - 4) < 0.01) & (abs(y - 1) < 0.25) & (abs(z - 1.5) < 1.3)
    colors = hidden.color[:, :: tiles.ZOOM, :: tiles.ZOOM]
    assert on_post.sum() > 20 and (abs(colors[on_post] - np.array([255, 0, 0])) < 9).all(axis=1).mean() > 0.8


def test_a_kept_object_leaves_only_its_shadow_and_joins_the_scene_of_captures(scene):
    add_block(GROUND)
    table = add_block(Block((-1, 1, 1), (1, 3, 1.1)), name="Table")
    vase = add_block(Block((-0.2, 2, 1.1), (0.2, 2.4, 1.9)), name="Vase")
    scene.view_layers[0].update()
    vase.parent, vase.matrix_parent_inverse = table, table.matrix_world.inverted()
    bpy.ops.object.light_add(type="SUN")
    _, (folder,), _ = run(points=[(0, 0, 1.5)], kept=[table])
    assert errors(folder, Place((GROUND,)), (0, 0, 1.5)).max() < 0.001
    grey = store.load(folder).color.mean(axis=-1)
    assert grey[44:48, 60:68].mean() < grey[44:48, :8].mean() / 2
    assert {table, vase} <= {*bpy.context.scene.objects} & {*scene.objects} and table.visible_camera
    assert len(gather(bpy.context.scene, ExportSettings()).stops[0].props) == 2
    for x, counts in (3, {0: 2, 3: 0}), (0, {0: 0, 3: 0}):
        run(points=[(x, 0, 1.5)])
        found = gather(bpy.context.scene, ExportSettings()).stops
        assert {round(stop.worlds[0].matrix.translation.x): len(stop.props) for stop in found} == counts


def test_one_lantern_does_not_light_a_scene_and_names_and_viewport_colours_reach_its_sketch(scene, tmp_path):
    for block in ROOM.shapes:
        add_block(block, name="Cube")
    add_block(Block((1, -0.1, 1.4), (1.2, 0.1, 1.6)), material(shader("Emission", Strength=5)), name="Cube")
    bpy.ops.mesh.primitive_cube_add(location=(0, 2.5, 1))
    bpy.context.object.name, bpy.context.object.color = "Bed.001", (1, 0, 0, 1)
    bpy.ops.wm.save_as_mainfile(filepath=str(blend := tmp_path / "room.blend"))
    shoot, folder = Shoot(blend, "Room", [[0, 0, 1.5]], is_sketch=True), tmp_path / "sketch"
    made = Runner().run(capturing.capture(MachineSettings(), shoot, SMALL, None, folder))
    assert "lit neutrally" in made.remarks[0]
    ((name, region),) = store.load(folder).named.items()
    true = Block((-1, 1.5, 0), (1, 3.5, 2)).hit((0, 0, 1.5), pixel_directions(*region.shape).reshape(-1, 3))
    assert name == "bed" and np.mean(region.ravel() != np.isfinite(true)) < 0.001
    red, green, _ = store.load(folder).color[32, 64]
    assert red > 90 > green


def test_a_spot_on_a_wall_is_refused(scene):
    add_block(Block((1, -2, 0), (2, 2, 3)), name="Wall")
    with pytest.raises(UserError, match="lies on the surface of Wall"):
        run(points=[(1, 0, 1.5)])
    assert len(bpy.data.scenes) == 1


def test_a_render_shows_progress_and_cancelling_ends_it(startup, data_folder):
    started, deadline = set(), time.monotonic() + 300
    earlier = psutil.Process().children(recursive=True)

    def watch(task):
        assert time.monotonic() < deadline
        if task.status.stage == "Rendering" and task.status.fraction > 0 and not task.is_cancelled:
            started.update({*psutil.Process().children(recursive=True)} - {*earlier})
            task.cancel()

    startup.cycles.use_adaptive_sampling = False
    with pytest.raises(Cancelled):
        run(CaptureSettings(width=512, samples=4096), watch, points=[(3, 0, 0)])
    assert len(started) >= 2
    wait_until(lambda: all(map(is_gone, started)), seconds=10)
    assert not library.folders(data_folder) and len(bpy.data.scenes) == 1


def test_a_prop_that_wears_the_worlds_material_passes_to_the_next_capture_and_a_lifted_one_does_not(
    scene, world, tmp_path
):
    lifted = add_prop(world, Prop(np.zeros(3), np.eye(4, 3), np.arange(4)[None], np.eye(4, 2), b"a picture"))
    lifted.data.materials.clear()
    bpy.ops.mesh.primitive_cube_add()
    (cube := bpy.context.object).parent = world
    cube.data.materials.append(world.active_material)
    again = stage.add_place(scene, tmp_path / "again")
    placing.take_over(scene, again, [world])
    assert (cube.parent, cube.visible_get()) == (again, True)
    assert (lifted.parent, lifted.visible_get()) == (world, False)
