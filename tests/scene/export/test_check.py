"""The check of an export: it catches what is broken, and lets right props through."""

import bpy
import numpy as np
from PIL import Image

from ldm3d_blender.api.worlds import exporting
from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.scene.blender.nodes import Graph
from ldm3d_blender.scene.export import writer
from ldm3d_blender.scene.export.props.channels import output_of, to_bake
from ldm3d_blender.settings import ExportSettings
from tests.scene import stage
from tests.scene.export.exporting import add_cube, finish, material_of, names, principled, slide


def tinted(graph, color, **properties):
    inputs = {0: 1, 6: color, 7: (0.2, 1, 1, 1)}
    return graph.add("ShaderNodeMix", inputs, data_type="RGBA", blend_type="MULTIPLY", **properties).outputs[
        2
    ]


LOOKS = {
    "colour through a Math node": lambda g, picture: principled(g, g.math("MULTIPLY", picture, 0.5)),
    "one channel": lambda g, picture: principled(
        g, g.add("ShaderNodeSeparateColor", {0: picture}).outputs[1]
    ),
    "two constants": lambda g, picture: principled(g, tinted(g, (1, 0, 0, 1))),
    "a muted tint": lambda g, picture: principled(g, tinted(g, picture, mute=True)),
    "a tint": lambda g, picture: principled(g, tinted(g, picture)),
    "coordinates": lambda g, picture: principled(g, g.add("ShaderNodeTexCoord").outputs["UV"]),
    "a picture as strength": lambda g, picture: principled(g, (0, 0, 0, 1), **{"Emission Strength": picture}),
    "clear": lambda g, picture: g.add("ShaderNodeBsdfTransparent"),
    "a holdout": lambda g, picture: g.add("ShaderNodeHoldout"),
    "a UV map that is gone": lambda g, picture: principled(g, on_map(g, picture, "Gone")),
    "a clipped decal": lambda g, picture: principled(g, picture, Alpha=placed(g, picture, "POINT", "CLIP")),
    "a texture mapping": lambda g, picture: principled(g, placed(g, picture, "TEXTURE").node.outputs[0]),
    "a colour of the object": lambda g, _: principled(g, g.add("ShaderNodeObjectInfo").outputs["Color"]),
    "a random colour": lambda g, _: principled(g, g.add("ShaderNodeObjectInfo").outputs["Random"]),
    "a property": lambda g, _: principled(
        g, g.add("ShaderNodeAttribute", attribute_type="OBJECT", attribute_name="tint").outputs[0]
    ),
    "checks on a bent mesh": lambda g, _: principled(
        g, g.add("ShaderNodeTexChecker", {"Scale": 3}).outputs[0]
    ),
}


def on_map(graph, picture, name):
    graph.feed(picture.node.inputs[0], graph.add("ShaderNodeUVMap", uv_map=name).outputs[0])
    return picture


def placed(graph, picture, kind, extension="REPEAT"):
    inputs = {0: graph.add("ShaderNodeUVMap").outputs[0], "Rotation": (0, 0, 0.6), "Scale": (2, 1, 1)}
    graph.feed(picture.node.inputs[0], graph.add("ShaderNodeMapping", inputs, vector_type=kind).outputs[0])
    picture.node.extension = extension
    return picture.node.outputs["Alpha"]


def quarters(graph, folder):
    colors = np.array([[(250, 120, 30), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], np.uint8)
    Image.fromarray(colors.repeat(32, 0).repeat(32, 1)).save(folder / "quarters.png")
    return graph.add("ShaderNodeTexImage", image=bpy.data.images.load(str(folder / "quarters.png"))).outputs[
        0
    ]


def textured_cube(name, folder, look=principled, **placing):
    cube = add_cube(name, size=0.2, **placing)
    cube.data.materials.append(material_of(lambda graph: look(graph, quarters(graph, folder))))
    return cube


def rigged(cube):
    bpy.ops.object.armature_add()
    cube.parent = cube.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
    cube.vertex_groups.new(name="Bone").add(range(4), 1, "REPLACE")
    slide(cube.parent.pose.bones[0])


def test_right_props_raise_no_alarm(scene, exported, tmp_path):
    scene.frame_end, scene.unit_settings.scale_length, scene.view_settings.exposure = 10, 0.5, 2
    for name, look in LOOKS.items():
        cube = textured_cube(name, tmp_path, look)
        cube.color, cube["tint"] = (1, 0, 0, 1), [0.0, 1.0, 0.0]
    cube.modifiers.new("Fine", "SUBSURF").levels = 3
    cube.modifiers.new("Bend", "SIMPLE_DEFORM").angle = 1.5
    textured_cube("No UV map", tmp_path, calc_uvs=False)
    veiled = textured_cube("Alpha ignored", tmp_path, lambda g, p: principled(g, p, Alpha=p.node.outputs[1]))
    Image.new("RGBA", (4, 4), (200, 30, 30, 60)).save(tmp_path / "veil.png")
    veil = veiled.active_material.node_tree.nodes[0].image = bpy.data.images.load(str(tmp_path / "veil.png"))
    veil.alpha_mode = "NONE"
    stage.paint(textured_cube("Painted", tmp_path).active_material.node_tree.nodes[0].image, (1, 0, 1))
    rigged(textured_cube("Rigged", tmp_path))
    late = add_cube("Seen late")
    for frame, late.visible_camera in ((5, True), (1, False)):
        late.keyframe_insert("visible_camera", frame=frame)
    lines = exported(check=True)[1].check.lines()
    assert lines == [f"Checked {len(LOOKS) + 5} objects: as in Blender"]
    assert sum(each.is_dirty for each in bpy.data.images) == 1, "the paint is still there"


def test_a_broken_export_is_caught_and_shown(scene, exported, tmp_path, monkeypatch):
    def sabotage(glb, finish=writer.finish):
        nodes = {node["name"]: node for node in glb.all("nodes")}
        nodes["Squashed"]["scale"] = [1, 0.8, 1]
        (face,) = glb.primitives(nodes["Faded"])
        glb.all("materials")[face["material"]]["pbrMetallicRoughness"]["baseColorFactor"] = [1, 0.6, 1, 1]
        del glb.document["animations"]
        return finish(glb)

    scene.frame_end = 10
    textured_cube("Squashed", tmp_path), textured_cube("Faded", tmp_path), slide(add_cube("Stuck"))
    add_cube("Right")
    bpy.ops.object.duplicate(linked=True)
    monkeypatch.setattr(writer, "finish", sabotage)
    report = exported(check=True)[1]
    found = {each.name: each.way for each in report.check.differences}
    assert found == {"Squashed": "shape", "Faded": "colour", "Stuck": "motion"}
    assert "Checked 5 objects: 3 differing from Blender" in report.lines()
    left, right = np.hsplit(np.asarray(Image.open(report.check.differences[0].picture)), 2)
    assert left.any() and right.any() and (left != right).any()


def test_a_background_scene_goes_and_what_the_view_layer_keeps_from_the_camera_does_not(scene, exported):
    def move(obj, collection):
        scene.collection.objects.unlink(obj)
        collection.objects.link(obj)

    scene.background_set, scene.frame_end = bpy.data.scenes.new("Set"), 10
    scene.background_set.background_set = bpy.data.scenes.new("Beyond")
    move(slide(add_cube("Backdrop")), scene.background_set.collection)
    move(add_cube("Far", location=(0, 5, 0)), scene.background_set.background_set.collection)
    for name in ("holdout", "indirect_only"):
        scene.collection.children.link(collection := bpy.data.collections.new(name))
        move(add_cube(name), collection)
        setattr(scene.view_layers[0].layer_collection.children[name], name, True)
    add_cube("Own")
    gltf, report = exported(check=True)
    assert names(gltf) == ["Backdrop", "Far", "Own"] and len(gltf["animations"]) == 1
    assert sorted(report.left_out.values()) == [["holdout"], ["indirect_only"]]
    assert report.check.lines() == ["Checked 3 objects: as in Blender"]
    assert names(exported(selected_only=True)[0]) == ["Own"]


def test_settings_of_the_scene_that_change_a_render_are_found(scene, exported):
    smooth = add_cube("Smooth").modifiers.new("Fine", "SUBSURF")
    smooth.levels = smooth.render_levels = 2
    scene.render.use_simplify, scene.render.simplify_subdivision = True, 0
    assert "simplified for the viewport" in exported(check=True)[1].check.lines()[1]
    scene.render.simplify_subdivision_render = 0
    scene.view_layers[0].material_override = material_of(lambda graph: principled(graph, (0, 0, 1, 1)))
    assert (
        "colour, probably because the view layer's Material Override" in exported(check=True)[1].lines()[-2]
    )


def test_a_scene_that_takes_too_long_says_how_much_was_checked(scene, tmp_path, monkeypatch):
    cube = add_cube("Fading")
    cube.data.materials.append(material_of(lambda graph: principled(graph, (1, 0, 0, 1))))
    color = cube.active_material.node_tree.nodes[0].inputs[0]
    for frame, color.default_value in ((1, (1, 0, 0, 1)), (9, (0, 0, 1, 1))):
        color.keyframe_insert("default_value", frame=frame)
    add_cube("Plain")
    monkeypatch.setattr(exporting, "CHECK_SECONDS", 0)
    delivered = []

    def deliver(report):
        delivered.append((report.check, (tmp_path / "a.glb").exists()))
        yield from ()

    lines = finish(
        exporting.export(tmp_path / "a.glb", ExportSettings(), None, deliver=deliver)
    ).check.lines()
    assert delivered == [(None, True)] and lines[0].startswith("Checked 1 of 2 objects")
    assert lines[1].startswith("Fading differs in colour, probably because its material is animated")


def test_what_cannot_go_is_named_and_stops_nothing(exported, tmp_path):
    textured_cube("Lost", tmp_path).modifiers.new("Twice", "ARRAY").show_viewport = False
    (tmp_path / "quarters.png").unlink()
    add_cube("Blocker").visible_camera = False
    add_cube("Fog").data.materials.append(
        fog := material_of(lambda graph: graph.add("ShaderNodeVolumeScatter"))
    )
    graph = Graph(fog.node_tree)
    graph.feed((output := output_of(fog)).inputs["Volume"], graph.tree.nodes[0].outputs[0])
    graph.unlink(output.inputs["Surface"])
    bpy.ops.object.volume_add()
    slide(add_cube("Never")).hide_render = True
    remarks = "\n".join(exported()[1].remarks())
    for remark in ("Only): Blocker", "hold: Fog", "hold: Volume", "hidden: Never", "render's: Lost"):
        assert remark in remarks
    assert "quarters.png are missing" in remarks


def test_displacement_on_ngons_has_tangents(exported):
    bpy.ops.mesh.primitive_cylinder_add(radius=0.1, depth=0.2)
    material = material_of(lambda graph: principled(graph, (1, 1, 1, 1)))
    graph = Graph(material.node_tree)
    shift = graph.add("ShaderNodeDisplacement", {0: graph.add("ShaderNodeTexNoise").outputs[0]})
    graph.tree.links.new(shift.outputs[0], output_of(material).inputs["Displacement"])
    bpy.context.object.data.materials.append(material)
    assert "TANGENT" in exported()[0].primitives("Cylinder")[0]["attributes"]


def test_materials_that_came_from_gltf_are_not_baked(scene, exported, tmp_path):
    textured_cube("Crate", tmp_path)
    exported()
    glb = Glb.read(path := next(tmp_path.glob("*.glb")))
    use = {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [4, 4]}}}
    glb.add("textures", {"source": glb.add("images", dict(glb.all("images")[0]))})
    data = use | {"index": 1}
    factors = {"baseColorFactor": [1, 0.5, 1, 0.9], "roughnessFactor": 0.5, "metallicFactor": 0.5}
    look = {"pbrMetallicRoughness": factors | {"baseColorTexture": use, "metallicRoughnessTexture": data}}
    look |= {"normalTexture": data, "emissiveTexture": use, "emissiveFactor": [1, 0.5, 0]}
    for alpha in ("OPAQUE", "MASK", "BLEND"):
        for extensions in ({}, {"KHR_materials_unlit": {}}):
            glb.document["materials"] = [look | {"alphaMode": alpha, "extensions": extensions}]
            glb.write(path)
            bpy.ops.import_scene.gltf(filepath=str(path))
            assert to_bake(bpy.context.object.active_material, bpy.context.object.data) == set()
