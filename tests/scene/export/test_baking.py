import io

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.imaging.color import to_srgb
from ldm3d_blender.scene.blender.nodes import Graph
from ldm3d_blender.scene.export.props.channels import to_bake
from ldm3d_blender.settings import ExportSettings
from tests.gltf import read_gltf, validate
from tests.scene import stage
from tests.scene.export.exporting import add_cube, export, geometry_nodes, graded, height, material_of


def small_cube(material, **placing):
    cube = add_cube(size=0.2, calc_uvs=False, **placing)
    cube.data.materials.append(material)
    return cube


def at_faces(gltf, primitive, use):
    """The height of the middle of each triangle, and the texture's value there from 0 to 1."""
    image = gltf["images"][gltf["textures"][use["index"]]["source"]]
    picture = np.asarray(Image.open(io.BytesIO(gltf.view(image["bufferView"])))) / 255
    faces = gltf.array(primitive["indices"]).reshape(-1, 3)
    names = ("POSITION", f"TEXCOORD_{use.get('texCoord', 0)}")
    place, uv = (gltf.array(primitive["attributes"][name])[faces].mean(axis=1) for name in names)
    x, y = (uv % 1 * picture.shape[1::-1]).astype(int).T
    return place[:, 1], picture[y, x]


def look_of(gltf, name="Crate", slot=0):
    primitive = gltf.primitives(name)[slot]
    look = gltf["materials"][primitive["material"]]
    return primitive, look | look["pbrMetallicRoughness"]


def test_a_procedural_material_is_baked_on_new_uvs_after_the_modifiers(exported):
    cube = small_cube(None)
    cube.material_slots[0].link = "OBJECT"
    cube.material_slots[0].material = stone = material_of(graded)
    cube.modifiers.new("Twice", "ARRAY")
    gltf, report = exported()
    primitive, look = look_of(gltf)
    y, color = at_faces(gltf, primitive, look["baseColorTexture"])
    rise = y / 0.2 + 0.5
    assert report.triangles == 24
    assert color[:, :2] == pytest.approx(to_srgb(np.column_stack([rise, 0 * y + 0.2]).clip(0)), abs=0.04)
    finish = at_faces(gltf, primitive, look["metallicRoughnessTexture"])[1]
    assert finish[:, 1:3] == pytest.approx(np.column_stack([rise, 0 * y + 1]), abs=0.03)
    glow = at_faces(gltf, primitive, look["emissiveTexture"])[1]
    assert glow[:, 2] == pytest.approx(to_srgb(rise.clip(0)), abs=0.04)
    assert look["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] == pytest.approx(
        4, abs=0.05
    )
    assert not cube.data.uv_layers and cube.active_material == stone and cube.modifiers[0].show_viewport


def test_bump_becomes_a_normal_map_and_the_tiled_colour_stays(exported, tmp_path):
    Image.new("RGB", (8, 8), "grey").save(tmp_path / "stones.png")
    graph = Graph(add_cube(picture=tmp_path / "stones.png", size=0.2).data.materials[0].node_tree)
    bump = graph.add("ShaderNodeBump", {"Height": height(graph), "Distance": 0.2})
    graph.tree.links.new(bump.outputs[0], graph.tree.nodes["Shader"].inputs["Normal"])
    gltf, _ = exported()
    primitive, look = look_of(gltf)
    assert gltf.picture(primitive).size == (8, 8)
    y, mapped = at_faces(gltf, primitive, look["normalTexture"])
    first = gltf.array(primitive["indices"])[::3, 0]
    normal, tangent = (gltf.array(primitive["attributes"][name])[first] for name in ("NORMAL", "TANGENT"))
    frame = np.stack([tangent[:, :3], np.cross(normal, tangent[:, :3]) * tangent[:, 3:], normal], axis=1)
    bent = np.einsum("nk,nkj->nj", 2 * mapped[:, :3] - 1, frame)
    # The sides rise by 45 degrees, so they face downward.
    assert bent[np.abs(y) < 0.09, 1] == pytest.approx(-0.707, abs=0.05)


def test_mixed_shaders_in_a_group_on_text_and_on_copies(exported):
    group = bpy.data.node_groups.new("Two Tone", "ShaderNodeTree")
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    graph = Graph(group)
    red = graph.add("ShaderNodeBsdfDiffuse", {"Color": (1, 0, 0, 1)}).outputs[0]
    blue = graph.add("ShaderNodeBsdfPrincipled", {"Base Color": (0, 0, 1, 1)}).outputs[0]
    mixed = graph.add("ShaderNodeMixShader", {0: 0.25, 1: red, 2: blue}).outputs[0]
    clear = graph.add("ShaderNodeBsdfTransparent").outputs[0]
    graph.add(
        "NodeGroupOutput", {0: graph.add("ShaderNodeMixShader", {0: 0.5, 1: mixed, 2: clear}).outputs[0]}
    )
    material = material_of(lambda graph: graph.add("ShaderNodeGroup", node_tree=group))
    small_cube(material)
    bpy.ops.object.duplicate(linked=True)
    bpy.ops.object.text_add()
    bpy.context.object.data.size = 0.2
    bpy.context.object.data.materials.append(material)
    bpy.ops.object.metaball_add()
    bpy.context.object.data.materials.append(material)
    gltf, _ = exported()
    assert gltf.node("Crate")["mesh"] == gltf.node("Crate.001")["mesh"]
    for name in ("Crate", "Text", "Mball"):
        assert look_of(gltf, name)[1]["baseColorFactor"] == pytest.approx([0.75, 0, 0.25, 0.5], abs=0.01)
    assert "images" not in gltf


def test_opaque_shaders_that_a_texture_mixes_stay_opaque_and_dark(exported):
    def worn(graph):
        paint, metal = (graph.add(f"ShaderNodeBsdf{kind}").outputs[0] for kind in ("Diffuse", "Anisotropic"))
        return graph.add("ShaderNodeMixShader", {0: height(graph), 1: paint, 2: metal})

    small_cube(material_of(worn))
    look = look_of(exported()[0])[1]
    assert "metallicRoughnessTexture" in look and look.keys().isdisjoint(["alphaMode", "emissiveTexture"])


def test_a_baked_prop_keeps_its_shape_keys_and_other_materials(exported):
    cube = small_cube(material_of(graded))
    cube.data.materials.append(bpy.data.materials.new("Plain"))
    cube.data.polygons[0].material_index = 1
    cube.shape_key_add()
    cube.shape_key_add().data[0].co.z = 1
    gltf, _ = exported()
    primitive, look = look_of(gltf)
    y, color = at_faces(gltf, primitive, look["baseColorTexture"])
    assert color[:, 0] == pytest.approx(to_srgb((y / 0.2 + 0.5).clip(0)), abs=0.04)
    assert "targets" in primitive and look_of(gltf, slot=1)[1]["name"] == "Plain"


def test_what_gltf_can_hold_is_not_baked(scene):
    mesh = add_cube().data
    textured = stage.textured("Tiles", bpy.data.images.new("Tiles", 4, 4))
    graph, picture = Graph(textured.node_tree), textured.node_tree.nodes["Color"]
    tiled = graph.add("ShaderNodeMapping", {0: graph.add("ShaderNodeTexCoord").outputs["UV"]})
    graph.tree.links.new(tiled.outputs[0], picture.inputs[0])
    glow = material_of(lambda graph: graph.add("ShaderNodeEmission"))
    assert [to_bake(each, mesh) for each in (textured, glow, None)] == [set()] * 3
    picture.projection = "BOX"
    assert to_bake(textured, mesh) == {"colour"}


def test_instances_from_geometry_nodes_are_baked_with_their_own_material(exported):
    def scatter(graph, points):
        pebble = graph.add("GeometryNodeMeshCube", {"Size": (0.05,) * 3}).outputs[0]
        pebble = graph.add("GeometryNodeSetMaterial", {0: pebble, "Material": material_of(graded)}).outputs[0]
        return graph.add("GeometryNodeInstanceOnPoints", {"Points": points, "Instance": pebble})

    geometry_nodes(add_cube(size=0.2), scatter)
    gltf, report = exported()
    (look,) = gltf["materials"]
    assert report.triangles == 8 * 12 and "baseColorTexture" in look["pbrMetallicRoughness"]


def test_a_rigged_prop_is_baked_and_keeps_its_skin(scene, tmp_path):
    cube = small_cube(material_of(graded))
    bpy.ops.object.armature_add()
    cube.select_set(True)
    bpy.ops.object.parent_set(type="ARMATURE_ENVELOPE")
    export(scene, tmp_path / "rigged.glb", ExportSettings(), {})
    gltf = read_gltf(tmp_path / "rigged.glb")
    primitive, look = look_of(gltf)
    assert "JOINTS_0" in primitive["attributes"] and "baseColorTexture" in look
    validate(tmp_path / "rigged.glb")


def test_glass_keeps_its_ior_and_its_tint_of_two_surfaces(exported):
    inputs = {"IOR": 2.4, "Roughness": 0, "Color": (0.5, 1, 1, 1)}
    small_cube(material_of(lambda graph: graph.add("ShaderNodeBsdfGlass", inputs)))
    look = look_of(exported()[0])[1]
    assert look["extensions"]["KHR_materials_ior"]["ior"] == pytest.approx(2.4)
    assert look["extensions"]["KHR_materials_transmission"]["transmissionFactor"] == 1
    assert look["baseColorFactor"] == pytest.approx([0.25, 1, 1, 1])
