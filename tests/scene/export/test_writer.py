import sys
import zipfile

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.imaging.color import to_linear, to_srgb
from ldm3d_blender.panorama.rgbd import Origin
from ldm3d_blender.scene.blender import operators, pixels
from ldm3d_blender.scene.blender.nodes import Graph
from ldm3d_blender.scene.export import collider, pictures, writer
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.tour import stops
from ldm3d_blender.scene.world import destination, embedded, material, modifier
from ldm3d_blender.scene.world import lifecycle as worlds
from ldm3d_blender.settings import ExportSettings
from ldm3d_blender.settings.targets import BUDGETS
from tests.gltf import read_gltf, validate
from tests.scene import stage
from tests.scene.export.exporting import add_cube, export, material_of, names, principled, slide, snapshot
from tests.scene.stage import LAYERED, layered

QUEST2 = ExportSettings(target="quest2")


def wanted(world, settings=QUEST2):
    return writer.mesh_settings_for(world, Matrix(), writer.world_triangles(settings), LAYERED)


def test_the_world_is_portable(world, exported, tmp_path):
    gltf, report = exported({world: layered()})
    main, fill = gltf.primitives("Café")
    for primitive in (main, fill):
        look = gltf["materials"][primitive["material"]]
        sampler = gltf["samplers"][gltf.texture(primitive)["sampler"]]
        assert set(primitive["attributes"]) == {"POSITION", "TEXCOORD_0"}
        assert "KHR_materials_unlit" in look["extensions"]
        assert not look.get("doubleSided")
        assert look.get("extras") == ({"ldm3d_panorama": True} if primitive is main else None)
        assert (sampler["wrapS"], sampler["wrapT"]) == (10497, 33071)
        assert gltf.picture(primitive).format == "JPEG"
    assert np.abs(np.asarray(gltf.picture(main), float) - stage.place()[0]).mean() < 1.5
    about = {"title": "Café", "eye_height": pytest.approx(1.6), "head_travel": 0.5, "heading": 0}
    assert gltf.node("Café")["extras"] == {"ldm3d": about}
    assert "extensionsRequired" not in gltf
    assert tmp_path.name not in str(gltf) and "ldm3d-" not in str(gltf)
    assert (report.triangles, report.draw_calls) == (layered().triangle_count, 2)
    assert report.file_bytes == (tmp_path / "my wörld.glb").stat().st_size
    assert report.lines()[0] == "Within the Quest 3 budget"


def test_controls_modifiers_and_transform_are_applied(world, exported):
    modifier.set_control(world, "Scale", 2)
    world.modifiers.new("Twice", "ARRAY")
    world.location.x = 3
    gltf, report = exported({world: stage.sphere()})
    assert gltf.positions("Café")[:, 1].max() == pytest.approx(5.4, abs=0.01)
    assert gltf.node("Café")["translation"] == [3, 0, 0]
    assert report.triangles == 2 * stage.sphere().triangle_count


def test_the_artists_objects_keep_normals_and_formats(world, exported, tmp_path):
    for name in ("png", "jpeg", "webp"):
        Image.new("RGB", (8, 8), "red").save(tmp_path / f"{name}.{name}")
        add_cube(name, tmp_path / f"{name}.{name}")
    gltf, _ = exported()
    primitives = [gltf.primitives(name)[0] for name in ("png", "jpeg", "webp")]
    assert all("NORMAL" in each["attributes"] for each in primitives)
    assert [gltf.picture(each).format for each in primitives] == ["PNG", "JPEG", "PNG"]
    assert "extensionsRequired" not in gltf


def test_children_instances_and_animation_come_along(scene, world, exported):
    world.location.x = 3
    child = add_cube("Child", location=(1, 0, 0))
    child.parent, child.hide_select = world, True
    mover = add_cube("Mover")
    for frame in (1, 10):
        mover.location.z = frame
        mover.keyframe_insert("location", frame=frame)
    kit = bpy.data.collections.new("Kit")
    kit.objects.link(bpy.data.objects.new("Part", child.data))
    bpy.ops.object.collection_instance_add(collection="Kit")
    scene.frame_set(5)
    gltf, report = exported()
    assert gltf.node("Child")["translation"] == [4, 0, 0]
    assert len(gltf["animations"]) == 1
    assert report.triangles == stage.sphere().triangle_count + 36


def test_hidden_objects_and_helpers_stay_behind(scene, world, exported):
    add_cube("Eye off").hide_set(True)
    add_cube("Render off").hide_render = True
    add_cube("Catcher").is_shadow_catcher = True
    outer, inner = bpy.data.collections.new("Outer"), bpy.data.collections.new("Inner")
    scene.collection.children.link(outer)
    outer.children.link(inner)
    outer.hide_render = True
    inner.objects.link(bpy.data.objects.new("Nested", add_cube().data))
    staging.add_shadow_catcher(scene, world)
    staging.add_eye_camera(scene, world)
    gltf, report = exported()
    assert names(gltf) == ["Café", "Crate"]
    assert report.lines()[0].endswith("3 left out")
    assert sorted(line.partition(": ")[2] for line in report.lines() if line.startswith("Left out")) == [
        "Catcher, Eye Camera, Shadow Catcher, Shadows",
        "Eye off",
        "Nested, Render off",
    ]


def test_selected_only(scene, world, exported):
    add_cube("Left")
    add_cube("Taken")
    assert names(exported(selected_only=True)[0]) == ["Taken"]
    bpy.ops.object.select_all(action="DESELECT")
    with pytest.raises(UserError, match="nothing to export"):
        exported(selected_only=True)


@pytest.mark.parametrize("is_layered", [False, True])
def test_an_edited_mesh_is_exported_as_it_is_from_edit_mode(world, exported, is_layered):
    if is_layered:
        worlds.replace_mesh(world, layered(), LAYERED)
    world.data.vertices[0].co.z = 9
    stage.activate(world)
    bpy.ops.object.mode_set(mode="EDIT")
    assert wanted(world) is None
    gltf, report = exported({world: layered()})
    assert gltf.positions("Café")[:, 1].max() == pytest.approx(9)
    assert report.draw_calls == 1 + is_layered
    assert "edited mesh" in report.lines()[-1]


def test_paint_and_colour_adjustments_are_exported(world, exported):
    stage.paint(embedded.color_image(world), (1, 0, 0))
    world.active_material.node_tree.nodes["Emission"].inputs["Strength"].default_value = 0.25
    gltf, _ = exported({world: layered()})
    main, fill = (np.asarray(gltf.picture(each), np.float32) for each in gltf.primitives("Café"))
    assert main[20, 20] == pytest.approx((137, 0, 0), abs=2)
    dimmed = to_srgb(to_linear(layered().fill / np.float32(255)) / 4) * 255
    assert np.abs(fill - dimmed).mean() < 2


def test_worlds_share_what_the_objects_leave():
    assert writer.world_triangles(ExportSettings(target="desktop")) == 1_000_000
    assert writer.world_triangles(QUEST2, 12) == writer.world_triangles(QUEST2, 1500) == 98_000
    assert writer.world_triangles(QUEST2, 12, worlds=2) == 49_000
    assert writer.world_triangles(QUEST2, 90_000) == 50_000


def test_a_shrunken_world_is_filled_for_a_longer_lean(world):
    modifier.set_control(world, "Scale", 0.5)
    assert wanted(world).head_travel == 1


def test_a_timer_can_export_a_scene_that_is_not_on_screen(scene, world, tmp_path):
    window = bpy.context.window_manager.windows[0]
    window.scene = other = bpy.data.scenes.new("Other")
    window.view_layer = layer = other.view_layers.new("Second")
    with bpy.context.temp_override(window=None):
        assert export(scene, tmp_path / "world.GLB", QUEST2, {}).draw_calls == 1
    assert (window.scene, window.view_layer) == (other, layer)


def test_the_collider_is_light_unseen_and_has_the_floor(world, exported):
    gltf, report = exported({world: layered()}, collision=True)
    name = "Café_collider-colonly"
    (primitive,) = gltf.primitives(name)
    assert set(primitive["attributes"]) == {"POSITION"}
    triangles = gltf.positions(name)[gltf.array(primitive["indices"]).reshape(-1, 3)] - (0, 1.6, 0)
    assert len(triangles) == collider.TRIANGLES
    assert (np.linalg.det(triangles) < 0).all(), "faces point inward"
    assert triangles[..., 1].min() == pytest.approx(-1.6, abs=0.03)
    assert report.triangles == layered().triangle_count


def test_the_picture_fits_the_target(scene, exported, tmp_path):
    world = stage.add_place(scene, tmp_path / "big", color=np.zeros((2100, 4200, 3), np.uint8))
    gltf, report = exported({world: layered()}, target="quest2")
    assert gltf.picture(gltf.primitives("Café")[0]).size == (4096, 2048)
    assert report.within_budget
    texels = 4096 * 2048 + layered().fill[..., 0].size
    assert report.heaviest["texture_bytes"] == (pytest.approx(texels * 16 / 3), "")


def test_the_report_names_what_breaks_the_budget(world, exported, tmp_path):
    Image.new("RGB", (5000, 4)).save(tmp_path / "long.png")
    add_cube("Banner", tmp_path / "long.png")
    add_cube("Statue").modifiers.new("Fine", "SUBSURF").levels = 7
    _, report = exported(target="quest2")
    assert report.culprits == {"triangles": "Statue", "texture_side": "Banner"}
    assert "over because of Statue" in report.lines()[1]


def test_a_failure_leaves_the_scene_and_the_old_file(scene, world, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Glb, "write", full_disk)
    path = tmp_path / "out" / "world.glb"
    path.parent.mkdir()
    path.write_bytes(b"old")
    before = snapshot(scene)
    with pytest.raises(UserError, match="full"):
        export(scene, path, ExportSettings(collision=True), {world: layered()})
    assert snapshot(scene) == before
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_error_mentions_the_disk_only_if_it_is_full(scene, tmp_path, capfd):
    (tmp_path / "full.glb").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        operators.write_file(bpy.ops.export_scene.gltf, tmp_path / "full.glb")
    assert "Traceback" not in capfd.readouterr().err
    (tmp_path / "folder.glb").mkdir()
    with pytest.raises(UserError) as caught:
        operators.write_file(bpy.ops.export_scene.gltf, tmp_path / "folder.glb")
    assert "disk" not in str(caught.value).replace(tmp_path.name, "")


def test_an_error_names_the_object_at_fault(scene, tmp_path):
    add_cube("Fine")
    add_cube("Broken").data.vertices[0].co.x = float("nan")
    with pytest.raises(UserError, match=r"^Broken cannot be exported"):
        export(scene, tmp_path / "a.glb", QUEST2, {})


def test_other_formats_are_refused(scene, world, tmp_path):
    with pytest.raises(UserError, match=r"\.glb or \.usdz"):
        export(scene, tmp_path / "world.fbx", QUEST2, {})


def test_usdz(scene, world, tmp_path):
    add_cube()
    path, before = tmp_path / "my wörld.usdz", snapshot(scene)
    report = export(scene, path, QUEST2, {world: layered()}, check=True)
    assert snapshot(scene) == before and "Checked 1 object: as in Blender" in report.lines()
    assert (report.triangles, report.draw_calls) == (layered().triangle_count + 12, 3)
    assert sorted(name.rsplit(".")[-1] for name in zipfile.ZipFile(path).namelist()) == ["jpg", "jpg", "usdc"]
    with zipfile.ZipFile(path) as package:
        assert package.namelist()[0].endswith(".usdc")
        assert {path.read_bytes().index(package.read(name)) % 64 for name in package.namelist()} == {0}


def test_save_blend_replaces_the_file_without_a_backup(world, tmp_path):
    path = tmp_path / "out" / "my wörld.blend"
    for _ in range(2):
        writer.save_blend(path)
    assert list(path.parent.iterdir()) == [path]
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert embedded.color_image(bpy.data.objects["Café"]).size[:] == (256, 128)


def test_paint_on_the_fill_is_exported_with_the_mesh_that_it_fits(world, exported):
    worlds.replace_mesh(world, layered(), LAYERED)
    assert wanted(world)
    stage.paint(material.picture(material.fill(world)), (1, 0, 0))
    assert wanted(world) is None
    gltf, report = exported({world: layered("park")})
    assert np.asarray(gltf.picture(gltf.primitives("Café")[1]))[2, 2] == pytest.approx((255, 0, 0), abs=2)
    assert "painted fill" in report.notes[0]


def test_a_tint_by_vector_math_is_exported(world, exported):
    assert not material.is_adjusted(world.active_material)
    graph = Graph(world.active_material.node_tree)
    tinted = graph.vector("MULTIPLY", material.picture_node(world.active_material).outputs[0], (1, 0, 0))
    graph.tree.links.new(tinted, graph.tree.nodes["Emission"].inputs["Color"])
    gltf, _ = exported()
    red, green, _ = np.asarray(gltf.picture(gltf.primitives("Café")[0])).mean(axis=(0, 1))
    assert red > 100 > 3 > green


def test_the_name_reaches_the_file_and_the_prompt_only_on_request(scene, exported, tmp_path):
    world = stage.add_place(scene, tmp_path / "room", origin=Origin("generate", "", "secret launch venue"))
    gltf, report = exported(collision=True)
    assert "secret" not in str(gltf) and "Rename it" in report.notes[0]
    world.name = "Lobby"
    about = exported(include_prompt=True)[0].node("Lobby")["extras"]["ldm3d"]
    assert (about["title"], about["prompt"]) == ("Lobby", "secret launch venue")


@pytest.mark.parametrize("suffix", [".glb", ".usdz"])
def test_a_scene_in_centimetres_is_exported_in_metres(scene, world, tmp_path, suffix):
    scene.unit_settings.scale_length = 0.01
    destination.settle(scene, world)
    add_cube("Table", size=75, location=(100, 0, 37.5))
    export(scene, path := tmp_path / f"world{suffix}", QUEST2, {world: layered()})
    bpy.ops.wm.read_homefile(use_empty=True)
    if suffix == ".glb":
        validate(path)
        assert read_gltf(path).node("Café")["extras"]["ldm3d"]["head_travel"] == 0.5
    (bpy.ops.import_scene.gltf if suffix == ".glb" else bpy.ops.wm.usd_import)(filepath=str(path))
    bpy.context.view_layer.update()
    meshes = sorted(
        (obj for obj in bpy.data.objects if obj.type == "MESH"), key=lambda obj: len(obj.data.loops)
    )
    heights = [max((obj.matrix_world @ each.co).z for each in obj.data.vertices) for obj in meshes]
    assert heights == pytest.approx(
        [0.75, 1.6 + (layered().directions[:, 2] * layered().distances).max()], abs=0.01
    )


def test_a_linked_collection_exports_its_world_and_not_its_catcher(scene, world, exported, tmp_path):
    stop = stops.make_stop(scene, world, [add_cube()])
    staging.add_shadow_catcher(scene, world)
    bpy.data.libraries.write(library := str(tmp_path / "set.blend"), {stop})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{library}/Collection/", filename="Café", instance_collections=True)
    bpy.context.object.name, bpy.context.object.location = "Set", (5, 0, 0)
    gltf, report = exported({bpy.context.object.instance_collection.objects["Café"]: layered()})
    assert sorted(node["name"] for node in gltf["nodes"] if "mesh" in node) == ["Café", "Crate"]
    assert gltf.node("Café")["translation"] == [5, 0, 0] and "ldm3d" in gltf.node("Café")["extras"]
    assert report.triangles == layered().triangle_count + 12
    assert "Shadow Catcher" in report.lines()[-1]


def test_a_world_moves_and_takes_its_other_materials_and_instances_along(scene, world, exported):
    world.data.materials.append(material_of(lambda graph: principled(graph, (1, 0, 0, 1))))
    world.data.polygons[0].material_index = 1
    bpy.ops.object.text_add()
    bpy.context.object.parent = slide(world)
    gltf, report = exported()
    assert names(gltf) == ["Café", "Part of the world", "Text"]
    assert (
        len(gltf["animations"]) == 3
        and gltf["materials"][gltf.primitives("Part of the world")[0]["material"]]["name"] == "Stone"
    )
    text = len(gltf.array(gltf.primitives("Text")[0]["indices"])) // 3
    assert report.triangles == stage.sphere().triangle_count + text


def test_what_a_worlds_picture_and_still_mesh_cannot_hold_is_named(scene, world, exported):
    scene.frame_end, graph = 10, Graph(slide(world).active_material.node_tree)
    picture, glow = material.picture_node(world.active_material).outputs[0], graph.tree.nodes["Emission"]
    graph.feed(glow.inputs["Color"], graph.add("ShaderNodeHueSaturation", {"Color": picture}).outputs[0])
    assert not exported()[1].notes
    graph.feed(glow.inputs["Strength"], graph.add("ShaderNodeCameraData").outputs["View Distance"])
    world.modifiers.new("Wave", "WAVE")
    shape, look = exported()[1].notes
    assert shape.startswith("Only the motion of Café plays") and look.endswith("material's Camera Data.")


def test_an_eye_that_is_too_low_is_named(scene, world, exported):
    assert not exported()[1].notes
    scene.unit_settings.scale_length = 0.01
    assert exported()[1].notes[0].startswith("The eye of Café is 0.016 m high")


@pytest.mark.parametrize(
    ("width", "target", "side"), [(4096, "quest3", 4096), (8192, "quest3", 2048), (8192, "quest2", 4096)]
)
def test_a_large_fill_leaves_half_of_the_texture_memory(width, target, side):
    panorama = pixels.encode(Image.new("1", (width, width // 2)), "BMP")
    assert pictures.fill_side(panorama, BUDGETS[target]) == side
