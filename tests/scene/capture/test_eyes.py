import bpy
import pytest

from ldm3d_blender.scene.capture.eyes import find_eyes
from tests.panorama.rooms import Block
from tests.scene.capture.sets import add_block, add_marker, material, shader

GROUND = Block((-9, -9, -1), (9, 9, 0))


def eye(scene, *names):
    (only,) = find_eyes(scene, scene.view_layers[0], [], list(names))
    return only.place[:]


def apart(scene, obj):
    """Moves `obj` to a collection of its own, and gives that collection's layer."""
    scene.collection.children.link(collection := bpy.data.collections.new("Apart"))
    scene.collection.objects.unlink(obj)
    collection.objects.link(obj)
    return scene.view_layers[0].layer_collection.children["Apart"]


@pytest.mark.parametrize("hidden_by", ["exclude", "hide_render"])
def test_a_camera_in_a_hidden_collection_keeps_its_place(scene, tmp_path, hidden_by):
    add_marker("Camera", (3, 4, 1.7), is_camera=True)
    layer = apart(scene, scene.objects["Camera"])
    layer.collection.hide_viewport = True
    setattr(layer if hidden_by == "exclude" else layer.collection, hidden_by, True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert eye(bpy.context.scene, "Camera") == pytest.approx((3, 4, 1.7))


@pytest.mark.parametrize(("bottom", "top"), [(0.05, 0.05), (-0.3, 0.1), (-0.1, 0.1), (-1, -0.2)])
def test_a_spot_near_a_floor_stands_on_it(scene, bottom, top):
    if bottom == top:
        bpy.ops.mesh.primitive_plane_add(location=(0, 0, top))
    else:
        add_block(Block((-9, -9, bottom), (9, 9, top)))
    assert eye(scene) == pytest.approx((0, 0, top + 1.6), abs=1e-4)


def test_a_spot_just_under_a_ceiling_is_the_eye(scene):
    add_block(Block((-9, -9, 0.1), (9, 9, 0.2)))
    assert eye(scene) == (0, 0, 0)


def test_fog_and_bounce_cards_are_no_ceilings(scene):
    add_block(GROUND)
    add_block(Block((-9, -9, -0.5), (9, 9, 0.6)), material(volume=shader("VolumeScatter")))
    add_block(Block((-1, -1, 1), (1, 1, 1.1)), name="Card")
    apart(scene, scene.objects["Card"]).indirect_only = True
    assert eye(scene) == pytest.approx((0, 0, 1.6), abs=1e-4)
