import bpy
import pytest
from mathutils import Vector

from ldm3d_blender.errors import UserError
from ldm3d_blender.scene.blender import hiding
from ldm3d_blender.scene.guides import objects
from ldm3d_blender.scene.lighting import staging
from ldm3d_blender.scene.tour import links, notes, stops
from ldm3d_blender.scene.world import destination, placement
from tests.scene import stage


@pytest.fixture
def park(scene, world, tmp_path):
    """A second world, which has hidden the first."""
    made = stage.add_place(scene, tmp_path / "park", "park")
    made.name = "Park"
    destination.make_way(scene, made)
    return made


def test_one_stop_is_shown_lit_and_added_to_and_all_outlive_the_session(scene, world, park, tmp_path):
    staging.add_shadow_catcher(scene, park)
    stops.show_alone(scene, world)
    bpy.ops.mesh.primitive_cube_add()
    stage.reopen(tmp_path / "tour.blend")
    scene, world = bpy.context.scene, bpy.data.objects["Café"]
    assert {obj.name for obj in scene.objects if obj.visible_get()} == {"Café", "Cube"}
    assert [(each.name, each.hide_render) for each in stops.collections(scene)] == [
        ("Café", False),
        ("Park", True),
    ]
    assert set(stops.start(scene).objects.keys()) == {"Café", "Cube"}
    assert staging.is_lit_by(scene, world) and not world.hide_render
    stops.show_all(scene)
    assert all(obj.visible_get() for obj in scene.objects)
    assert not any(each.hide_render for each in stops.collections(scene))


def test_a_new_world_hides_a_whole_stop_that_stands_in_its_place(scene, world, park, tmp_path):
    stop = stops.make_stop(scene, park)
    destination.make_way(scene, stage.add_place(scene, tmp_path / "third"))
    assert not park.visible_get() and not park.hide_get()
    assert stop.hide_render and not hiding.is_render_disabled(stop)


def test_a_world_that_makes_way_takes_its_children_along_and_brings_them_back(scene, world, tmp_path):
    shown, hidden = (notes.add_note(scene, world, Vector((0, 1, 1))) for _ in range(2))
    hidden.hide_set(True)
    destination.make_way(scene, stage.add_place(scene, tmp_path / "park", "park"))
    assert not shown.visible_get() and shown.hide_render
    world.hide_set(False)
    hiding.render_what_is_unhidden(scene)
    assert shown.visible_get() and not shown.hide_render and not hidden.visible_get()


def test_a_link_stands_before_the_wall_and_moves_with_its_world(scene, world, park):
    world.location = (3, 0, 0)
    link = links.add_link(
        scene, world, park, links.place_along(scene, world, placement.eye(world), Vector((0, -1, 0)))
    )
    bpy.context.view_layer.update()
    offset = link.matrix_world.translation - placement.eye(world)
    wall = world.ray_cast(Vector((0, 0, 1.6)), offset.normalized())[1] - Vector((0, 0, 1.6))
    assert offset.y < 0 and offset.length == pytest.approx(min(wall.length - 0.2, 5), abs=0.01)
    assert links.are_linked(scene, world, park) and not links.are_linked(scene, park, world)
    world.location.x = 9
    bpy.context.view_layer.update()
    assert (link.matrix_world.translation - placement.eye(world))[:] == pytest.approx(offset[:], abs=1e-5)
    with pytest.raises(UserError, match="another stop"):
        links.add_link(scene, world, world)


def test_a_glide_is_marked_toward_the_other_eye(scene, world, park):
    world.location = (2, 0, 0)
    assert links.add_link(scene, park, world, glide=True).location[:] == pytest.approx((2, 0, 1.1), abs=1e-4)


def test_an_edited_light_outlasts_a_visit_to_another_stop(scene, world, park, tmp_path):
    stops.show_alone(scene, world)
    staging.light_from_world(scene, world)
    scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value = 3
    stops.show_alone(scene, park)
    assert world.visible_diffuse and not park.visible_diffuse
    stage.reopen(tmp_path / "tour.blend")
    stops.show_alone(scene := bpy.context.scene, bpy.data.objects["Café"])
    assert scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value == 3


def test_making_a_stop_takes_nothing_from_another_scene(scene, world):
    bpy.ops.mesh.primitive_cube_add()
    (chair := bpy.context.object).parent, other = world, bpy.data.scenes.new("Second shot")
    for obj in (world, chair):
        (home := bpy.data.collections.new(obj.name)).objects.link(obj)
        scene.collection.objects.unlink(obj)
        for each in (scene, other):
            each.collection.children.link(home)
    stops.show_alone(scene, world)
    assert set(other.objects) == set(stops.start(scene).objects) == {world, chair}


def test_a_guide_that_the_artist_hid_stays_hidden_when_its_world_returns(scene, world):
    guide = objects.add_room(world, [[-1, -1], [1, -1], [0, 1]], 3)
    guide.hide_set(True)
    for hidden in (True, False):
        hiding.set_hidden(scene, world, hidden)
    assert world.visible_get() and not guide.visible_get()
