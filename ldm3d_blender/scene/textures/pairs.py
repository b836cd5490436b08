"""Finding an artist's colour textures with their other maps, and putting upscaled ones in their place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Image, ImageTexture, Material, Node, NodeTree, Object, Texture

from ...errors import UserError
from ...imaging.arrays import Floats
from ..blender import pixels
from ..world import material
from ..world.state import KEY, is_world
from . import texture_images
from .roles import Role, Use, nested_groups, uses

_KINDS = {"materials": Material, "node_groups": NodeTree, "textures": Texture, "images": Image}
_DEPTH_ROLES = (Role.DISPLACEMENT, Role.BUMP)


@dataclass(frozen=True)
class TexturePair:
    """A colour texture, its depth partner, and the material's other `maps`, of which some are `normals`.

    A material may have maps and no colour. `users` are the materials, node groups and Displace textures in
    which the results will be wired.
    """

    color: Image | None
    depth: Image | None = None
    users: tuple[ID, ...] = ()
    maps: tuple[Image, ...] = ()
    normals: tuple[Image, ...] = ()

    @property
    def images(self) -> list[Image]:
        return [image for image in (self.color, self.depth, *self.maps) if image]

    def without(self, image: Image) -> "TexturePair":
        """A partner goes with its colour."""
        color = None if image == self.color else self.color
        depth = self.depth if color and image != self.depth else None
        maps, normals = (tuple(each for each in kind if each != image) for kind in (self.maps, self.normals))
        return TexturePair(color, depth, self.users, maps, normals)

    def with_depth(self, depth: Image | None) -> "TexturePair":
        if not self.color or depth == self.color:
            return self
        return replace(self.without(depth) if depth else self, depth=depth)

    def names(self) -> dict[str, Any]:
        """JSON values from which `from_names` finds the pair again, as undo voids references to data."""
        single = {name: _name(each) if (each := getattr(self, name)) else None for name in ("color", "depth")}
        return single | {name: list(map(_name, getattr(self, name))) for name in ("users", "maps", "normals")}

    @classmethod
    def from_names(cls, names: Mapping[str, Any]) -> "TexturePair":
        for name in filter(None, (names["color"], names["depth"], *names["maps"])):
            if _find(name) is None:
                raise UserError(f"The image {name[1]} was renamed or removed.", "Upscale it again.")
        color, depth = (_find(names[name]) if names[name] else None for name in ("color", "depth"))
        users, maps, normals = (
            tuple(filter(None, map(_find, names[name]))) for name in ("users", "maps", "normals")
        )
        return cls(color, depth, users, maps, normals)


def pairs_of_objects(objects: Iterable[Object]) -> list[TexturePair]:
    """A pair for each colour texture on the objects, worlds apart."""
    found = []
    for obj in (each for each in objects if not is_world(each)):
        for each in filter(None, material.in_slots(obj)):
            found += _pairs_among(*_survey(each, [obj]))
    ours = _world_images()
    return _merged(pair for pair in found if ours.isdisjoint(pair.images))


def pairs_of_nodes(nodes: Iterable[Node]) -> list[TexturePair]:
    """A pair for each image among the selected nodes; any other map stands for the pair that it is in."""
    chosen: list[Any] = [node for node in nodes if node.type == "TEX_IMAGE" and getattr(node, "image", None)]
    pairs = _merged(filter(None, (_pair_in(node.image, _materials_with(node.id_data)) for node in chosen)))
    groups = tuple({node.id_data for node in chosen if not node.id_data.is_embedded_data})
    pairs = [replace(pair, users=tuple(dict.fromkeys(pair.users + groups))) for pair in pairs]
    # Two lone images, one of them data, are a pair that the artist has not wired up yet.
    if len(pairs) == 2 and not any(pair.depth for pair in pairs):
        first, second = sorted(pairs, key=lambda pair: _is_data(pair.images[0]))
        color, depth = first.images[0], second.images[0]
        is_wired = any(node.image == depth and node.outputs[0].is_linked for node in chosen)
        if _is_data(depth) and first.color and not _is_data(color) and not is_wired:
            return [replace(first, depth=depth)]
    return pairs


def pair_of_image(image: Image) -> TexturePair | None:
    """The pair that `image` is in, with its users throughout the file. None for a world's."""
    found = [each for each in bpy.data.materials if each.node_tree]
    displaced = [obj for obj in bpy.data.objects if image in (each.image for each in _displacers([obj]))]
    worn = {each for obj in displaced for each in material.in_slots(obj)}
    pair = _pair_in(image, [each for each in found if each in worn or _holds(each, image)])
    textures = [each for each in bpy.data.textures if getattr(each, "image", None) == image]
    return replace(pair, users=tuple(dict.fromkeys((*pair.users, *textures)))) if pair else None


def apply_upscaled(
    pair: TexturePair,
    color: Floats | Path | None,
    depth: Floats | Path | None,
    maps: Sequence[Floats | Path] = (),
) -> list[Image]:
    """Wire new, packed images in place of the pair's, and keep the originals in the file.

    Arrays are in the form that `read_pixels` gave. A PNG of such values is packed without being decoded,
    so that the interface does not stall; it suits an original that is not a float image.
    """
    results = {pair.color: texture_images.like(pair.color, color)} if pair.color and color is not None else {}
    if pair.depth and depth is not None and pair.depth != pair.color:
        results[pair.depth] = texture_images.like(pair.depth, depth, is_depth=True)
        displaces = any(isinstance(user, ImageTexture) and user.image == pair.depth for user in pair.users)
        if displaces and not pair.depth.is_float:
            # The Displace modifier takes 8-bit levels as they are, but would turn 16-bit ones into light.
            pixels.color_space(results[pair.depth]).is_data = True
    results |= {old: texture_images.like(old, new) for old, new in zip(pair.maps, maps, strict=True)}
    for user in (each for each in pair.users if not each.library):
        for holder in _holders(user):
            if holder.image in results:
                holder.image = results[holder.image]
    for old, new in results.items():
        pixels.keep(old)
        new.use_fake_user = new.users == 0
    return list(results.values())


def _pair_in(image: Image, materials: list[Material]) -> TexturePair | None:
    if image in _world_images() or image.source == "VIEWER":
        return None
    surveys = [_survey(each, _wearers(each)) for each in materials]
    users = tuple(dict.fromkeys(user for _, found in surveys for user in found))
    pairs = [pair for seen, _ in surveys for pair in _pairs_among(seen, users) if image in pair.images]
    return max(
        pairs,
        key=lambda pair: (pair.depth is not None, len(pair.images)),
        default=TexturePair(image, None, users),
    )


def _pairs_among(seen: list[Use], users: tuple[ID, ...]) -> list[TexturePair]:
    """One material's pairs. Each of its other maps goes with the colour that is named most like it."""
    pairs = [TexturePair(color, _partner(color, seen), users) for color in dict.fromkeys(_colors(seen))]
    taken = {image for pair in pairs for image in pair.images}
    maps = [image for image in dict.fromkeys(use.image for use in seen) if image not in taken]
    pairs = pairs or [TexturePair(None, None, users)] * bool(maps)
    for image in maps:
        index = max(range(len(pairs)), key=lambda index: _likeness(image, pairs[index].color))
        pair, normal = pairs[index], (image,) * (Use(image, Role.NORMAL) in seen)
        pairs[index] = replace(pair, maps=(*pair.maps, image), normals=pair.normals + normal)
    return pairs


def _survey(look: Material, wearers: list[Object]) -> tuple[list[Use], tuple[ID, ...]]:
    """What the images of a material and its wearers' Displace modifiers do, and the data that holds them."""
    if look.node_tree is None:
        return [], ()
    displacers = _displacers(wearers)
    seen = [Use(each.image, Role.DISPLACEMENT) for each in displacers] + uses(look.node_tree)
    return seen, (look, *nested_groups(look.node_tree), *displacers)


def _colors(seen: list[Use]) -> list[Image]:
    """Data that darkens a colour, such as ambient occlusion, is not one."""
    return [use.image for use in seen if use.role == Role.COLOR and not _is_data(use.image)]


def _partner(color: Image, seen: list[Use]) -> Image | None:
    """Of several height maps, as in a blend of two surfaces, the one named most like the colour."""
    colors = _colors(seen)
    depths = [use for use in seen if use.role in _DEPTH_ROLES and use.image not in colors]
    best = max(
        depths, key=lambda use: (_likeness(use.image, color), use.role == Role.DISPLACEMENT), default=None
    )
    return best.image if best else None


def _likeness(image: Image, color: Image | None) -> int:
    return SequenceMatcher(a=image.name, b=color.name if color else "").find_longest_match().size


def _merged(pairs: Iterable[TexturePair]) -> list[TexturePair]:
    """Each colour and each map in one pair only, with all its users, so that none is upscaled twice."""
    merged: list[TexturePair] = []
    for pair in pairs:
        for index, first in enumerate(merged):
            if not (common := {first.color, *first.maps} & {pair.color, *pair.maps} - {None}):
                continue
            first = replace(first, users=tuple(dict.fromkeys(first.users + pair.users)))
            if pair.color in common and pair.color == first.color:
                first = first.with_depth(first.depth or pair.depth)
            for image in filter(None, common):
                pair = pair.without(image)
            merged[index] = first
        merged += [pair] if pair.images else []
    return merged


def _displacers(objects: list[Any]) -> list[Any]:
    textures = [each.texture for obj in objects for each in obj.modifiers if each.type == "DISPLACE"]
    return [each for each in textures if getattr(each, "image", None)]


def _wearers(look: Material) -> list[Object]:
    return [obj for obj in bpy.data.objects if obj.modifiers and look in material.in_slots(obj)]


def _materials_with(tree: NodeTree) -> list[Material]:
    found = [each for each in bpy.data.materials if each.node_tree]
    return [each for each in found if each.node_tree == tree or tree in nested_groups(each.node_tree)]


def _holders(user: Any) -> list[Any]:
    """The things in `user` that have an `image`."""
    if isinstance(user, Texture):
        return [user] if user.type == "IMAGE" else []
    nodes = user.nodes if isinstance(user, NodeTree) else user.node_tree.nodes
    return [node for node in nodes if node.type == "TEX_IMAGE"]


def _holds(look: Material, image: Image) -> bool:
    users = (look, *nested_groups(look.node_tree))
    return any(holder.image == image for user in users for holder in _holders(user))


def _world_images() -> set[Any]:
    found = [obj for obj in bpy.data.objects if is_world(obj)]
    held = {value for obj in found for value in obj[KEY].values() if isinstance(value, Image)}
    return held | {
        material.picture(each) for obj in found for each in (material.main(obj), material.fill(obj))
    }


def _is_data(image: Image) -> bool:
    return bool(pixels.color_space(image).is_data)


def _name(data: ID) -> list[str | None]:
    kind = next(name for name, cls in _KINDS.items() if isinstance(data, cls))
    return [kind, data.name, data.library.filepath if data.library else None]


def _find(name: list[Any]) -> Any:
    return getattr(bpy.data, name[0]).get((name[1], name[2]))
