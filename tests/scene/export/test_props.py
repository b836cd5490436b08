"""Ordinary props in Blender, against the same props after Blender has imported their export."""

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.gltf.glb import Glb
from ldm3d_blender.scene.blender.nodes import Graph
from ldm3d_blender.scene.export.props.channels import output_of, unportable
from tests.scene import stage
from tests.scene.export.exporting import add_cube
from tests.scene.export.test_baking import material_of


def reimport(folder):
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(next(folder.glob("*.glb"))), disable_bone_shape=True)


def photograph(folder):
    """Quarters of the view from above, under an even sky."""
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.7, 0.7, 0.7, 1)
    bpy.ops.object.camera_add(location=(0, 0, 0.38))
    scene.camera = bpy.context.object
    return stage.render(scene, folder, (16, 16), 8).reshape(2, 8, 2, 8, 3).mean(axis=(1, 3))


def principled(graph, color, **others):
    return graph.add("ShaderNodeBsdfPrincipled", {"Base Color": color} | others)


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
}


def orange(graph, folder):
    Image.new("RGB", (4, 4), (250, 120, 30)).save(folder / "orange.png")
    return graph.add("ShaderNodeTexImage", image=bpy.data.images.load(str(folder / "orange.png"))).outputs[0]


def assert_same_look(exported, folder):
    exported()
    before = photograph(folder)
    reimport(folder)
    assert photograph(folder) == pytest.approx(before, abs=0.03)


@pytest.mark.parametrize("look", LOOKS)
def test_a_material_looks_as_in_blender(exported, tmp_path, look):
    add_cube(size=0.2).data.materials.append(material_of(lambda g: LOOKS[look](g, orange(g, tmp_path))))
    assert_same_look(exported, tmp_path)


@pytest.mark.parametrize("source", ["Color", "Random", "tint"])
def test_a_material_that_asks_its_object_gets_the_same_answer(exported, tmp_path, source):
    def build(graph):
        node = graph.add("ShaderNodeAttribute", attribute_type="OBJECT", attribute_name="tint")
        return principled(graph, graph.add("ShaderNodeObjectInfo").outputs.get(source, node.outputs[0]))

    add_cube(size=0.1, location=(-0.06, 0, 0.05)).data.materials.append(material_of(build))
    bpy.ops.object.duplicate(linked=True)
    copy = bpy.context.object
    copy.location.x, copy.color, copy["tint"] = 0.06, (1, 0, 0, 1), [0.0, 1.0, 0.0]
    assert_same_look(exported, tmp_path)


def test_a_picture_on_a_mesh_with_no_uv_map_is_valid(exported, tmp_path):
    material = material_of(lambda graph: principled(graph, orange(graph, tmp_path)))
    add_cube(size=0.2, calc_uvs=False).data.materials.append(material)
    assert_same_look(exported, tmp_path)


def test_shape_keys_under_a_modifier_and_missing_pictures_are_valid_and_named(exported, tmp_path):
    cube = add_cube()
    cube.data.materials.append(material_of(lambda graph: principled(graph, orange(graph, tmp_path))))
    (tmp_path / "orange.png").unlink()
    cube.shape_key_add()
    key = cube.shape_key_add()
    for key.value in (0, 1):
        key.keyframe_insert("value", frame=1 + 9 * key.value)
    cube.modifiers.new("Smooth", "SUBSURF")
    stiff, lost = exported()[1].notes
    assert "shape keys of Crate" in stiff and "orange.png are missing" in lost


def slide(owner, axis=0):
    for frame in (1, 10):
        owner.keyframe_insert("location", frame=frame)
        owner.location[axis] += 1
    bpy.context.scene.frame_set(1)
    return owner


def hang(parent):
    child = add_cube(size=0.3, rotation=(0.3, 0.4, 0.7), location=(0, 0, 1))
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_world.inverted()
    return child


def stretched():
    parent = add_cube("Table", location=(1, 2, 0), rotation=(0, 0, 0.5))
    parent.scale = (2, -0.5, 0.1)
    return parent


def instance():
    kit = bpy.data.collections.new("Kit")
    kit.objects.link(member := add_cube("Member"))
    bpy.context.scene.collection.objects.unlink(member)
    bpy.ops.object.collection_instance_add(collection="Kit", location=(1, 2, 0), rotation=(0, 0, 1))
    return bpy.context.object


def rig(is_parent=True):
    cube = add_cube()
    bpy.ops.object.armature_add()
    cube.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    armature = cube.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
    cube.parent = armature if is_parent else None
    return armature


def hidden_rig():
    slide((armature := rig(is_parent=False)).pose.bones[0])
    armature.hide_set(True)


def hidden_parent():
    hang(parent := slide(add_cube("Carrier")))
    parent.hide_set(True)


def spare_action():
    slide((armature := rig()).pose.bones[0], 1)
    armature.animation_data.action.name, armature.animation_data.action = "A spare", None
    slide(armature.pose.bones[0])


def following():
    target = slide(add_cube("Leader", size=0.1))
    add_cube().constraints.new("COPY_LOCATION").target = target
    rig()


def stash(is_muted):
    held = slide(add_cube()).animation_data
    track = held.nla_tracks.new()
    track.strips.new("Slide", 1, held.action)
    track.mute, held.action = is_muted, None


def scatter():
    """A thousand instances, beside something that moves."""
    slide(add_cube())
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=31, y_subdivisions=31)
    group = bpy.context.object.modifiers.new("Scatter", "NODES").node_group = bpy.data.node_groups.new(
        "Scatter", "GeometryNodeTree"
    )
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    graph = Graph(group)
    blade = graph.add("GeometryNodeMeshCircle", {"Vertices": 3}, fill_type="NGON").outputs[0]
    inputs = {"Points": graph.add("NodeGroupInput").outputs[0], "Instance": blade}
    graph.add("NodeGroupOutput", {0: graph.add("GeometryNodeInstanceOnPoints", inputs).outputs[0]})


SETS = {
    "a strip": lambda: stash(is_muted=False),
    "a muted strip": lambda: stash(is_muted=True),
    "the turned child of a stretched parent": lambda: hang(stretched()),
    "the same, animated": lambda: slide(hang(stretched())),
    "the child of a collection instance": lambda: hang(instance()),
    "the child of a moving instance": lambda: hang(slide(instance())),
    "a pose": lambda: setattr(rig().pose.bones[0], "location", (1, 0, 0)),
    "a hidden rig that is no parent": hidden_rig,
    "a hidden parent": hidden_parent,
    "a spare action": spare_action,
    "a driver": lambda: setattr(add_cube().driver_add("location", 2).driver, "expression", "frame / 10"),
    "a constraint": following,
}


def corners(frame):
    bpy.context.scene.frame_set(frame)
    return np.array(
        [
            each.matrix_world @ vertex.co
            for each in bpy.context.evaluated_depsgraph_get().object_instances
            if each.object.type == "MESH" and (each.is_instance or each.object.original.visible_get())
            for vertex in each.object.data.vertices
        ]
    )


def play_all():
    """As the page does. The importer leaves all but the file's first action unassigned."""
    for held in filter(None, (obj.animation_data for obj in bpy.data.objects)):
        (track,) = held.nla_tracks
        held.action = held.action or track.strips[0].action
        if hasattr(held, "action_slot") and not held.action_slot:
            held.action_slot = held.action_suitable_slots[0]


@pytest.mark.parametrize("build", SETS)
def test_props_stand_and_move_as_in_blender(scene, exported, tmp_path, build):
    scene.frame_end = 10
    SETS[build]()
    before = [corners(frame) for frame in (10, 1)]
    exported()
    assert np.allclose(corners(1), before[1], atol=1e-6)
    reimport(tmp_path)
    play_all()
    # The clip begins at time 0.
    for frame, true in zip((9, 0), before, strict=True):
        gaps = np.linalg.norm(corners(frame)[:, None] - true, axis=-1)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-3


def test_props_loop_together_over_the_frame_range(scene, exported):
    scene.frame_start, scene.frame_end = 3, 51
    slide(add_cube("Early"))
    late = add_cube("Late")
    for late.location.y in (0, 1):
        late.keyframe_insert("location", frame=30 + 10 * late.location.y)
    gltf, _ = exported()
    times = [gltf.array(sampler["input"]) for each in gltf["animations"] for sampler in each["samplers"]]
    assert [(each.min(), each.max()) for each in times] == [(0, 2), (0, 2)]


def test_instances_beside_a_moving_prop_are_not_sampled_one_by_one(scene, exported):
    scene.frame_end = 10
    scatter()
    gltf, report = exported()
    assert (report.triangles, len(gltf["nodes"])) == (12 + 32 * 32, 2)
    assert len(bpy.data.objects["Grid"].modifiers) == 1


def test_displacement_on_ngons_has_tangents(exported):
    bpy.ops.mesh.primitive_cylinder_add(radius=0.1, depth=0.2)
    material = material_of(lambda graph: principled(graph, (1, 1, 1, 1)))
    graph = Graph(material.node_tree)
    shift = graph.add("ShaderNodeDisplacement", {0: graph.add("ShaderNodeTexNoise").outputs[0]})
    graph.tree.links.new(shift.outputs[0], output_of(material).inputs["Displacement"])
    bpy.context.object.data.materials.append(material)
    assert "TANGENT" in exported()[0].primitives("Cylinder")[0]["attributes"]


def test_a_pose_that_is_not_keyed_yet_outlasts_an_export(exported):
    cube, bone = slide(add_cube()), slide(rig().pose.bones[0])
    cube.location.y = bone.location.z = 2
    exported()
    bpy.context.view_layer.update()
    assert cube.matrix_world.translation.y == bone.location.z == 2


@pytest.mark.parametrize("alpha", ["OPAQUE", "MASK", "BLEND"])
@pytest.mark.parametrize("extensions", [{}, {"KHR_materials_unlit": {}}], ids=["lit", "unlit"])
def test_a_material_that_came_from_gltf_is_not_baked(exported, tmp_path, alpha, extensions):
    add_cube().data.materials.append(material_of(lambda graph: principled(graph, orange(graph, tmp_path))))
    exported()
    glb = Glb.read(path := next(tmp_path.glob("*.glb")))
    use = {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [4, 4]}}}
    factors = {"baseColorFactor": [1, 0.5, 1, 0.9], "roughnessFactor": 0.5, "metallicFactor": 0.5}
    glb.all("materials")[0] |= {
        "pbrMetallicRoughness": factors | {"baseColorTexture": use, "metallicRoughnessTexture": use},
        "normalTexture": use,
        "emissiveTexture": use,
        "emissiveFactor": [1, 0.5, 0],
        "alphaMode": alpha,
        "extensions": extensions,
    }
    glb.write(path)
    reimport(tmp_path)
    assert unportable(bpy.data.materials["Stone"]) == set()
