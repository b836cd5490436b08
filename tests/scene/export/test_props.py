"""Ordinary props in Blender, against the same props after Blender has imported their export."""

import bpy
import numpy as np
import pytest

from ldm3d_blender.settings import ExportSettings
from tests.gltf import read_gltf, validate
from tests.scene.export.exporting import add_cube, export, geometry_nodes, slide

FRAMES = (1, 4, 10)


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


def keyed(owner, name, first, last):
    for frame, value in ((10, last), (1, first)):
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)
    return owner


def added(operator, **options):
    operator(**options)
    return bpy.context.object


def sheet():
    return added(bpy.ops.mesh.primitive_grid_add, x_subdivisions=6, y_subdivisions=6)


def text():
    slide(added(bpy.ops.object.text_add)).data.extrude = 0.1


def particles():
    ground = slide(sheet())
    ground.modifiers.new("Scatter", "PARTICLE_SYSTEM")
    settings = ground.particle_systems[0].settings
    settings.type, settings.count, settings.render_type = "HAIR", 30, "OBJECT"
    settings.instance_object = add_cube(size=0.3, location=(9, 9, 0))


def falling():
    add_cube(rotation=(0.3, 0.2, 0), location=(0, 0, 50))
    bpy.ops.rigidbody.object_add()


def shape_key(modifier=None):
    cube = add_cube()
    cube.shape_key_add()
    keyed(cube.shape_key_add(name="Dent"), "value", 0, 1).data[0].co.z = 3
    if modifier:
        cube.modifiers.new("Modifier", modifier)


def bending(setup=lambda cube, armature: None):
    armature = rig()
    armature.location, armature.rotation_euler.z = (1, 2, 3), 0.4
    keyed(armature.pose.bones[0], "rotation_quaternion", (1, 0, 0, 0), (0.8, 0.6, 0, 0))
    armature.children[0].vertex_groups[0].remove([0, 1])
    setup(armature.children[0], armature)


def python_driver():
    bpy.app.driver_namespace["wobble"] = lambda frame: frame % 3
    add_cube().driver_add("location", 2).driver.expression = "wobble(frame)"


def building():
    sheet().modifiers.new("Build", "BUILD").frame_duration = 9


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
    "a driver that needs Python": python_driver,
    "text": text,
    "particles": particles,
    "a rigid body": falling,
    "cloth": lambda: sheet().modifiers.new("Cloth", "CLOTH"),
    "a wave": lambda: sheet().modifiers.new("Wave", "WAVE"),
    "faces that come and go": building,
    "growing from nothing": lambda: keyed(add_cube(), "scale", (0, 0, 0), (1, 2, 3)),
    "turning all the way round": lambda: keyed(add_cube(), "rotation_euler", (0, 0, 0), (1, 2, 7)),
    "appearing": lambda: keyed(add_cube(), "hide_viewport", True, False),
    "a shape key": shape_key,
    "a shape key under a modifier": lambda: shape_key("SUBSURF"),
    "a rig with loose vertices": bending,
    "a mirrored mesh on a rig": lambda: bending(lambda cube, _: setattr(cube, "scale", (-1, 1, 2))),
    "a mirrored rig": lambda: bending(lambda _, armature: setattr(armature, "scale", (-1, 1, 2))),
    "a rig under a wave": lambda: bending(lambda cube, _: cube.modifiers.new("Wave", "WAVE")),
}


def corners(frame):
    """Of the faces of each set, which the names of its objects begin with."""
    bpy.context.scene.frame_set(frame)
    found = {number: [] for number in range(len(SETS))}
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.object.type == "MESH" and each.matrix_world.determinant():
            mesh = each.object.data
            points = [each.matrix_world @ mesh.vertices[loop.vertex_index].co for loop in mesh.loops]
            found[int(each.object.name.split()[0])] += points
    return [np.reshape(each, (-1, 3)) for each in found.values()]


def play_all():
    """As the page does. The importer leaves all but the file's first action unassigned."""
    for held in filter(None, (each.animation_data for each in (*bpy.data.objects, *bpy.data.shape_keys))):
        (strip,) = (strip for track in held.nla_tracks for strip in track.strips)
        held.action = strip.action
        if hasattr(held, "action_slot"):
            held.action_slot = strip.action_slot


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """One export of all the sets: the file, and by frame and set the corners before and after."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    scene, path = bpy.context.scene, tmp_path_factory.mktemp("sets") / "sets.glb"
    scene.frame_end = FRAMES[-1]
    for number, build in enumerate(SETS.values()):
        earlier = set(bpy.data.objects)
        build()
        for obj in set(bpy.data.objects) - earlier:
            obj.name = f"{number} {obj.name}"
    export(scene, path, ExportSettings(), {})
    validate(path)
    before = {frame: corners(frame) for frame in range(1, FRAMES[-1] + 1)}
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    play_all()
    # The clips begin at time 0.
    return read_gltf(path), before, {frame: corners(frame - 1) for frame in FRAMES}


@pytest.mark.parametrize("name", SETS)
def test_props_stand_and_move_as_in_blender(played, name):
    for frame in FRAMES:
        true, found = (each[frame][list(SETS).index(name)] for each in played[1:])
        assert bool(len(true)) == bool(len(found))
        gaps = np.linalg.norm(found[:, None] - true, axis=-1)
        assert not len(true) or max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 0.02


def test_rigs_and_shape_keys_stay_where_that_is_exact(played):
    gltf = played[0]

    def node(name):
        return gltf.node(f"{list(SETS).index(name)} Crate")

    def targets(name):
        return gltf["meshes"][node(name)["mesh"]].get("extras", {}).get("targetNames")

    assert targets("a shape key") == targets("a shape key under a modifier") == ["Dent"]
    for name in ("a pose", "a spare action", "a rig with loose vertices", "a mirrored mesh on a rig"):
        assert "skin" in node(name) and not targets(name)
    assert "skin" not in node("a rig under a wave") and targets("a rig under a wave")


def test_props_loop_together_over_the_frame_range(scene, exported):
    scene.frame_start, scene.frame_end = 3, 51
    slide(add_cube("Early"))
    late = add_cube("Late")
    for late.location.y in (0, 1):
        late.keyframe_insert("location", frame=30 + 10 * late.location.y)
    gltf, _ = exported()
    times = [gltf.array(sampler["input"]) for each in gltf["animations"] for sampler in each["samplers"]]
    assert [(each.min(), each.max()) for each in times] == [(0, 2), (0, 2)]


def test_a_scatter_beside_a_moving_prop_is_written_once_and_drawn_at_once(scene, exported):
    def scatter(graph, points):
        blade = graph.add("GeometryNodeMeshCircle", {"Vertices": 3}, fill_type="NGON").outputs[0]
        return graph.add("GeometryNodeInstanceOnPoints", {"Points": points, "Instance": blade})

    cube, bone = slide(add_cube()), slide(rig().pose.bones[0])
    geometry_nodes(added(bpy.ops.mesh.primitive_grid_add, x_subdivisions=31, y_subdivisions=31), scatter)
    cube.location.y = bone.location.z = 2
    _, report = exported()
    assert (report.triangles, report.draw_calls) == (24 + 32 * 32, 3)
    assert cube.matrix_world.translation.y == bone.location.z == 2, "a pose that is not keyed yet stays"
