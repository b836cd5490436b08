"""Putting the parts of an export together as one GLB, with the `extras` that docs/tours.md describes."""

from dataclasses import dataclass

from . import merge
from .glb import Glb, Json


@dataclass(frozen=True)
class StopParts:
    id: str
    name: str
    parts: list[Glb]
    extras: Json


def assemble(stops: list[StopParts], shared: list[Glb], extras: Json) -> Glb:
    """The first stop is the start. One stop alone is no tour, and its nodes are the scene's roots."""
    glb = merge.empty()
    (scene,) = glb.all("scenes")
    for stop in stops:
        roots = [root for part in stop.parts for root in merge.append(glb, part)]
        if len(stops) > 1:
            about: Json = {"ldm3d_stop": {"id": stop.id, "name": stop.name} | stop.extras}
            roots = [_add_node(glb, {"name": f"Stop {stop.name}", "children": roots, "extras": about})]
        scene["nodes"] += roots
    scene["nodes"] += [root for part in shared for root in merge.append(glb, part)]
    if about := ({"start": stops[0].id} if len(stops) > 1 else {}) | extras:
        scene["extras"] = {"ldm3d_tour": about}
    return glb


def scale(glb: Glb, factor: float) -> None:
    """Through a new root node, which leaves animations and skins as they are."""
    if factor != 1 and (roots := glb.roots()):
        root = _add_node(glb, {"name": "Unit Scale", "scale": [factor] * 3, "children": roots})
        glb.all("scenes")[0]["nodes"] = [root]


def _add_node(glb: Glb, node: Json) -> int:
    glb.document.setdefault("nodes", []).append(node)
    return len(glb.all("nodes")) - 1
