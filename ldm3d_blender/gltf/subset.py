"""Cutting some nodes out of a GLB, with all that they need, as a GLB of their own."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .glb import Glb, Json

# For each kind of object: the keys, at any depth in it, that hold indices, and the kind that they index.
REFERENCES = {
    "nodes": {
        "mesh": "meshes",
        "skin": "skins",
        "camera": "cameras",
        "attributes": "accessors",
        "bufferView": "bufferViews",
    },
    "meshes": {
        "attributes": "accessors",
        "targets": "accessors",
        "indices": "accessors",
        "material": "materials",
        "bufferView": "bufferViews",
    },
    "skins": {"inverseBindMatrices": "accessors", "joints": "nodes", "skeleton": "nodes"},
    "materials": {"index": "textures"},
    "textures": {"source": "images", "sampler": "samplers"},
    "images": {"bufferView": "bufferViews"},
    "accessors": {"bufferView": "bufferViews"},
    "animations": {"input": "accessors", "output": "accessors", "node": "nodes"},
}
_TRANSFORM = ("translation", "rotation", "scale", "matrix")
_WHOLE = ("asset", "extensionsUsed", "extensionsRequired", "extensions")


def descendants(glb: Glb, roots: Iterable[int]) -> set[int]:
    """The indices of the nodes `roots` and of all nodes under them."""
    found, waiting = set(), list(roots)
    while waiting:
        if (index := waiting.pop()) not in found:
            found.add(index)
            waiting += glb.all("nodes")[index].get("children", [])
    return found


def subset(glb: Glb, roots: Iterable[int]) -> Glb:
    """The nodes `roots` and those under them, with their animations. `glb` is not changed.

    A bone elsewhere in the file that moves one of their skins comes too, with its ancestors, as bare
    transforms. Channels that animate anything but a node (KHR_animation_pointer) are left out.
    """
    nodes = glb.all("nodes")
    shown = descendants(glb, roots)
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
    skins = [glb.all("skins")[nodes[index]["skin"]] for index in shown if "skin" in nodes[index]]
    kept = set(shown)
    for index in (joint for skin in skins for joint in skin["joints"]):
        while index not in kept:
            kept.add(index)
            index = parents.get(index, index)
    # Only its bones move a skinned mesh, and Khronos's validator warns of one that has a parent.
    for index in shown:
        if "skin" in nodes[index] and nodes[index].keys().isdisjoint(["children", *_TRANSFORM]):
            parents.pop(index, None)

    copier = _Copier(glb, sorted(kept))
    numbers = copier.numbers["nodes"]
    for index in numbers:
        node = nodes[index]
        copy = copier.renumbered(
            "nodes", node if index in shown else _only(node, ["name", "children", *_TRANSFORM])
        )
        children = [
            numbers[child] for child in copy.pop("children", []) if child in kept and child in parents
        ]
        if children:
            copy["children"] = children
        copier.document["nodes"].append(copy)
    for animation in glb.all("animations"):
        if part := _animation_of(animation, kept, shown):
            copier.document["animations"].append(copier.renumbered("animations", part))

    scene = {"nodes": [number for index, number in numbers.items() if index not in parents]}
    views = [glb.views[index] for index in copier.numbers["bufferViews"]]
    return Glb({**_only(glb.document, _WHOLE), "scene": 0, "scenes": [scene], **copier.document}, views)


def _only(holder: Json, keys: Iterable[str]) -> Json:
    return {key: holder[key] for key in keys if key in holder}


def _animation_of(animation: Json, kept: set[int], shown: set[int]) -> Json | None:
    """A bare transform has no mesh, and so no morph weights."""
    channels = [
        channel
        for channel in animation["channels"]
        if channel["target"].get("node") in (shown if channel["target"]["path"] == "weights" else kept)
    ]
    if not channels:
        return None
    return animation | {
        "samplers": [animation["samplers"][channel["sampler"]] for channel in channels],
        "channels": [channel | {"sampler": number} for number, channel in enumerate(channels)],
    }


class _Copier:
    """Copies each object into `document` when the first reference to it is met."""

    def __init__(self, source: Glb, nodes: list[int]) -> None:
        self._source = source
        self.document: defaultdict[str, list[Json]] = defaultdict(list)
        # For each kind, the new index by the old, in the new order.
        self.numbers: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self.numbers["nodes"] = {index: number for number, index in enumerate(nodes)}

    def renumbered(self, kind: str, value: Any) -> Any:
        """A deep copy of `value`, which is an object of this `kind` or part of one."""
        if isinstance(value, list):
            return [self.renumbered(kind, each) for each in value]
        if not isinstance(value, dict):
            return value
        return {key: self._member(kind, key, member) for key, member in value.items()}

    def _member(self, kind: str, key: str, value: Any) -> Any:
        if key == "extras" and isinstance(value, dict):
            # The rest of the extras are other people's, whatever their keys are called.
            return value | self.renumbered(kind, _only(value, ["ldm3d_sound"]))
        if key == "KHR_draco_mesh_compression":
            # Its attributes are Draco's own numbers.
            return value | self.renumbered(kind, _only(value, ["bufferView"]))
        target = REFERENCES.get(kind, {}).get(key)
        return self._take(target, value) if target else self.renumbered(kind, value)

    def _take(self, kind: str, indices: Any) -> Any:
        """The new indices for an index, or for a list or a dictionary of them."""
        if isinstance(indices, list):
            return [self._take(kind, each) for each in indices]
        if isinstance(indices, dict):
            return {key: self._take(kind, each) for key, each in indices.items()}
        if indices not in self.numbers[kind]:
            copy = self.renumbered(kind, self._source.all(kind)[indices])
            self.numbers[kind][indices] = len(self.document[kind])
            self.document[kind].append(copy)
        return self.numbers[kind][indices]
