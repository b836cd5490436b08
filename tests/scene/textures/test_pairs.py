import json

import bpy
import numpy as np
import pytest
from PIL import Image

from ldm3d_blender.errors import UserError
from ldm3d_blender.imaging.color import quantise
from ldm3d_blender.scene.blender import image_files, pixels
from ldm3d_blender.scene.blender.nodes import Graph
from ldm3d_blender.scene.textures.pairs import (
    TexturePair,
    apply_upscaled,
    pair_of_image,
    pairs_of_nodes,
    pairs_of_objects,
)
from ldm3d_blender.scene.textures.texture_images import read_pixels
from ldm3d_blender.scene.world.embedded import color_image
from tests.scene import stage
from tests.scene.textures.materials import blank, wearing, wire

pytestmark = pytest.mark.usefixtures("scene")
NOISE = np.random.default_rng(0).uniform(0.1, 0.9, (4, 6, 4)).astype(np.float32)


def displacement(obj, image):
    return wire(obj, image, "ShaderNodeDisplacement", "Height", "Output", "Displacement")


def bump(obj, image):
    return wire(obj, image, "ShaderNodeBump", "Height", "Shader", "Normal")


def modifier(obj, image):
    texture = obj.modifiers.new("Displace", "DISPLACE").texture = bpy.data.textures.new("Height", "IMAGE")
    texture.image = image
    return texture


def grouped(obj, image):
    group = bpy.data.node_groups.new("Relief", "ShaderNodeTree")
    group.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketFloat")
    inner, outer = Graph(group), Graph(obj.active_material.node_tree)
    texture = inner.add("ShaderNodeTexImage", image=image)
    inner.add("NodeGroupOutput", {0: texture.outputs["Color"]})
    height = outer.add("ShaderNodeGroup", node_tree=group).outputs[0]
    outer.tree.links.new(
        outer.add("ShaderNodeBump", {"Height": height}).outputs[0],
        outer.tree.nodes["Shader"].inputs["Normal"],
    )
    return texture


def doubled(values):
    return values.repeat(2, axis=0).repeat(2, axis=1)


@pytest.mark.parametrize("attach", [displacement, bump, modifier, grouped])
def test_the_partner_is_found_and_rewired(attach, tmp_path):
    color, depth = blank("wood"), blank("height", is_data=True)
    obj = wearing(color)
    holder = attach(obj, depth)
    (pair,) = pairs_of_objects([obj])
    assert (pair.color, pair.depth) == (color, depth)
    assert pair_of_image(color) == pair_of_image(depth) == pair
    assert pairs_of_nodes(obj.active_material.node_tree.nodes) == [pair]
    new = apply_upscaled(pair, doubled(NOISE[..., :3]), doubled(NOISE[..., 0]))
    assert [obj.active_material.node_tree.nodes["Color"].image, holder.image] == new
    stage.reopen(tmp_path / "saved.blend")
    sizes = {image.name: image.size[0] for image in bpy.data.images}
    assert sizes == {"wood": 6, "height": 6, "wood upscaled": 12, "height upscaled": 12}
    assert read_pixels(bpy.data.images["height upscaled"])[..., 0] == pytest.approx(
        doubled(NOISE[..., 0]), abs=1e-5
    )


def test_normal_and_roughness_maps_go_with_their_colour_and_worlds_are_left_out(world):
    obj, normal, rough = wearing(blank("wood")), blank("normal"), blank("rough")
    holders = [
        wire(obj, rough, "ShaderNodeInvert", "Color", "Shader", "Roughness"),
        wire(obj, normal, "ShaderNodeNormalMap", "Color", "Shader", "Normal"),
    ]
    (pair,) = pairs_of_objects([world, obj])
    assert (pair.color.name, pair.depth, pair.maps, pair.normals) == (
        "wood",
        None,
        (rough, normal),
        (normal,),
    )
    assert pair_of_image(normal) == TexturePair.from_names(pair.names()) == pair
    assert pair_of_image(color_image(world)) is None
    _, *new = apply_upscaled(pair, doubled(NOISE), None, [doubled(NOISE)] * 2)
    assert [holder.image for holder in holders] == new


def test_a_map_that_materials_share_is_upscaled_once_even_where_there_is_no_colour():
    first, second, plain = (wearing(blank(name)) for name in ("oak", "ash", "unused"))
    plain.active_material.node_tree.nodes["Color"].image = None
    normal = blank("normal", is_data=True)
    objects = first, second, plain
    holders = [wire(obj, normal, "ShaderNodeNormalMap", "Color", "Shader", "Normal") for obj in objects]
    assert [(pair.color, pair.normals) for pair in pairs_of_objects([plain])] == [(None, (normal,))]
    oak, ash = pairs_of_objects(objects)
    assert (oak.maps, ash.maps) == ((normal,), ())
    _, new = apply_upscaled(oak, doubled(NOISE), None, [doubled(NOISE)])
    assert [holder.image for holder in holders] == [new] * 3


def test_of_two_height_maps_the_namesake_wins():
    obj = wearing(blank("moss color"))
    displacement(obj, blank("rock height", is_data=True))
    bump(obj, blank("moss height", is_data=True))
    assert pairs_of_objects([obj])[0].depth.name == "moss height"


def test_two_unwired_nodes_make_a_pair():
    graph = Graph(wearing(blank("wood")).active_material.node_tree)
    graph.add("ShaderNodeTexImage", image=blank("height", is_data=True))
    assert [(p.color.name, p.depth.name) for p in pairs_of_nodes(graph.tree.nodes)] == [("wood", "height")]


def test_only_the_chosen_users_change():
    color = blank("wood")
    first, second, other = (wearing(color) for _ in range(3))
    (pair,) = pairs_of_objects([first, second])
    (new,) = apply_upscaled(pair, doubled(NOISE), None)
    shown = [obj.active_material.node_tree.nodes["Color"].image for obj in (first, second, other)]
    assert shown == [new, new, color]


def test_a_pair_is_found_again_by_name(tmp_path):
    obj = wearing(blank("wood"))
    grouped(obj, blank("height", is_data=True))
    names = json.loads(json.dumps(pairs_of_objects([obj])[0].names()))
    stage.reopen(tmp_path / "saved.blend")
    assert [TexturePair.from_names(names)] == pairs_of_objects(bpy.data.objects)
    bpy.data.images["wood"].name = "oak"
    with pytest.raises(UserError, match="wood"):
        TexturePair.from_names(names)


def make_image(kind, folder):
    if kind in ("unsaved", "unsaved float"):
        image = bpy.data.images.new(kind, 6, 4, alpha=True, float_buffer=kind != "unsaved")
        image.pixels.foreach_set(NOISE.ravel())
        return image
    path = folder / ("picture.exr" if kind.startswith("exr") else "picture.png")
    if kind.startswith("exr"):
        image_files.write_exr(NOISE * np.float32([9, 9, 9, 1]), path)
    else:
        levels = (NOISE[..., 0] * 65535).astype(np.uint16) if kind == "16-bit" else quantise(NOISE)
        Image.fromarray(levels).save(path)
    image = bpy.data.images.load(str(path))
    if kind.endswith("data"):
        image.colorspace_settings.is_data = True
    if kind.endswith("channels"):
        image.alpha_mode = "CHANNEL_PACKED"
    if kind == "packed":
        image.pack()
        path.unlink()
    return image


@pytest.mark.parametrize(
    "kind",
    [
        "file",
        "packed",
        "data",
        "channels",
        "16-bit",
        "unsaved",
        "unsaved float",
        "exr",
        "exr data",
        "exr channels",
    ],
)
def test_a_result_reads_as_its_original_does_after_reopening(kind, tmp_path):
    image = make_image(kind, tmp_path)
    before, settings = pixels.raw(image), (image.colorspace_settings.name, image.alpha_mode, image.is_float)
    (new,) = apply_upscaled(TexturePair(image), doubled(read_pixels(image)), None)
    names = image.name, new.name
    stage.reopen(tmp_path / "saved.blend")
    image, new = (bpy.data.images[name] for name in names)
    assert pixels.raw(new) == pytest.approx(doubled(before), rel=2e-3, abs=1e-4)
    assert (new.colorspace_settings.name, new.alpha_mode, new.is_float) == settings
    assert new.packed_file and image.size[0] == 6


def test_float_colour_is_read_as_displayed_with_row_0_on_top():
    image = pixels.from_array("sky", np.float32([[[4.0] * 3], [[0.214] * 3]]))
    assert read_pixels(image)[:, 0, 0] == pytest.approx([1.825, 0.5], abs=1e-3)


def test_float_depth_keeps_its_range_and_precision():
    depth, metres = pixels.from_array("metres", NOISE[..., :1], is_data=True), doubled(NOISE[..., 0]) * 50 - 5
    _, new = apply_upscaled(TexturePair(blank("wood"), depth), doubled(NOISE), metres)
    assert read_pixels(new)[..., 0] == pytest.approx(metres, rel=1e-6)


def test_a_displaced_shape_stays_when_its_map_was_left_as_srgb(tmp_path):
    obj, depth = wearing(blank("wood")), blank("height")
    depth.pixels.foreach_set(np.tile(np.float32([0.4, 0.4, 0.4, 1]), 24))
    modifier(obj, depth)
    before = stage.evaluated(obj)
    Image.fromarray(np.full((8, 12), 0.4 * 65535, np.uint16)).save(tmp_path / "depth.png")
    apply_upscaled(pairs_of_objects([obj])[0], doubled(NOISE), tmp_path / "depth.png")
    assert stage.evaluated(obj) == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize(("source", "named"), [("FILE", "missing"), ("TILED", "UDIM"), ("MOVIE", "movie")])
def test_what_cannot_be_read_is_refused_by_name(source, named):
    image = blank("wood")
    image.filepath, image.source = "//nowhere.png", source
    with pytest.raises(UserError, match=named):
        read_pixels(image)
