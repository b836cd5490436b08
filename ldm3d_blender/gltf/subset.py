"""Cutting some nodes out of a GLB, with all that they need, as a GLB of their own."""

from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy

from .glb import Glb, Json
from .references import references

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
    """The nodes `roots` and those under them. `glb` is not changed."""
    return only_nodes(glb, descendants(glb, roots))


def only_nodes(glb: Glb, shown: set[int]) -> Glb:
    """The nodes `shown`, with their animations.

    The bones of their skins and all ancestors come too, as bare transforms. Channels that animate anything
    but a node (KHR_animation_pointer) are left out.
    """
    nodes = glb.all("nodes")
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
    skins = [glb.all("skins")[nodes[index]["skin"]] for index in shown if "skin" in nodes[index]]
    kept: set[int] = set()
    for index in (*shown, *(joint for skin in skins for joint in skin["joints"])):
        while index not in kept:
            kept.add(index)
            index = parents.get(index, index)
    # Only its bones move a skinned mesh, and Khronos's validator warns of one that has a parent.
    for index in shown:
        if "skin" in nodes[index] and nodes[index].keys().isdisjoint(["children", *_TRANSFORM]):
            parents.pop(index, None)

    document: defaultdict[str, list[Json]] = defaultdict(list)
    # For each kind, the new index by the old, in the new order.
    numbers: defaultdict[str, dict[int, int]] = defaultdict(dict)
    numbers["nodes"] = {index: number for number, index in enumerate(sorted(kept))}

    def copy(kind: str, original: Json) -> int:
        """Into `document`, after all that it refers to."""
        for holder, key, target in references(kind, made := deepcopy(original)):
            if (index := holder[key]) not in numbers[target]:
                numbers[target][index] = copy(target, glb.all(target)[index])
            holder[key] = numbers[target][index]
        document[kind].append(made)
        return len(document[kind]) - 1

    for index in numbers["nodes"]:
        node = (
            dict(nodes[index]) if index in shown else _only(nodes[index], ["name", "children", *_TRANSFORM])
        )
        children = [child for child in node.pop("children", []) if child in kept and child in parents]
        copy("nodes", node | ({"children": children} if children else {}))
    for animation in glb.all("animations"):
        if part := _animation_of(animation, kept, shown):
            copy("animations", part)
    copy("scenes", {"nodes": [index for index in numbers["nodes"] if index not in parents]})
    views = [glb.views[index] for index in numbers["bufferViews"]]
    return Glb({**_only(glb.document, _WHOLE), "scene": 0, **document}, views)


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
