"""The triangles of a GLB that Blender wrote, in the scene's space: metres, with +Y up."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .glb import Glb, Json

TRIANGLES = 4
_TYPES = {5121: np.uint8, 5123: np.uint16, 5125: np.uint32, 5126: np.float32}
# Moments in its animation at which a node is looked at.
_PHASES = np.linspace(0, 1, 12)
# A prop stands still while its middle strays by less than this share of its size.
_STILL = 0.15


def surfaces(glb: Glb, node: Json) -> list[Json]:
    return [each for each in glb.primitives(node) if each.get("mode", TRIANGLES) == TRIANGLES]


def triangle_count(glb: Glb, node: Json) -> int:
    lists = [each.get("indices", each["attributes"]["POSITION"]) for each in surfaces(glb, node)]
    return int(sum(glb.all("accessors")[index]["count"] for index in lists)) // 3


def textured_triangles(glb: Glb, material: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Corners (n, 3, 3), anticlockwise, and texture coordinates (n, 3, 2) of all that wears a material."""
    points, uv = [np.empty((0, 3, 3), np.float32)], [np.empty((0, 3, 2), np.float32)]
    for index, matrix in node_matrices(glb).items():
        for each in surfaces(glb, glb.all("nodes")[index]):
            if _material(glb, each).get("name") == material and "TEXCOORD_0" in each["attributes"]:
                order = slice(None, None, 1 if np.linalg.det(matrix) > 0 else -1)
                points.append(_moved(_corners(glb, each, "POSITION"), matrix)[:, order])
                uv.append(_corners(glb, each, "TEXCOORD_0")[:, order])
    return np.concatenate(points), np.concatenate(uv)


def standing_solids(glb: Glb) -> Iterator[tuple[str, NDArray[Any]]]:
    """The name and the opaque triangles (n, 3, 3) of each node that stays in its place."""
    rest = node_matrices(glb)
    poses = [node_matrices(glb, phase) for phase in _PHASES if glb.all("animations")]
    for index, matrix in rest.items():
        node = glb.all("nodes")[index]
        solid = [each for each in surfaces(glb, node) if _is_opaque(_material(glb, each))]
        if not solid or ("skin" in node and poses):
            continue
        corners = np.concatenate([_corners(glb, each, "POSITION") for each in solid])
        placed = _moved(corners, matrix)
        middle = (corners.min(axis=(0, 1)) + corners.max(axis=(0, 1))) / 2
        path = np.array([_moved(middle, pose[index]) for pose in (rest, *poses)])
        if np.ptp(path, axis=0).max() <= _STILL * np.ptp(placed, axis=(0, 1)).max():
            yield node.get("name", ""), placed


def _material(glb: Glb, primitive: Json) -> Json:
    return glb.all("materials")[primitive["material"]] if "material" in primitive else {}


def _is_opaque(material: Json) -> bool:
    is_glass = "KHR_materials_transmission" in material.get("extensions", {})
    return material.get("alphaMode") != "BLEND" and not is_glass


def accessor_array(glb: Glb, index: int) -> NDArray[Any]:
    """(count, components), read-only. Other tools may interleave accessors in one view."""
    accessor = glb.all("accessors")[index]
    kind, view = np.dtype(_TYPES[accessor["componentType"]]), accessor["bufferView"]
    width = 1 if accessor["type"] == "SCALAR" else int(accessor["type"][-1])
    strides = glb.all("bufferViews")[view].get("byteStride", width * kind.itemsize), kind.itemsize
    return np.ndarray(
        (accessor["count"], width), kind, glb.views[view], accessor.get("byteOffset", 0), strides
    )


def _corners(glb: Glb, primitive: Json, attribute: str) -> NDArray[Any]:
    faces = accessor_array(glb, primitive["indices"]).reshape(-1, 3)
    return accessor_array(glb, primitive["attributes"][attribute]).take(faces, axis=0)


def _moved(points: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    affine = matrix.astype(np.float32)
    return np.asarray((points.reshape(-1, 3) @ affine[:3, :3].T + affine[:3, 3]).reshape(points.shape))


def node_matrices(glb: Glb, phase: float | None = None) -> dict[int, NDArray[Any]]:
    """Each node's matrix: at rest, or at the key that lies `phase` of the way through each channel."""
    nodes = [dict(node) for node in glb.all("nodes")]
    for animation in glb.all("animations") if phase is not None else ():
        for channel in animation["channels"]:
            keys, target = (
                accessor_array(glb, animation["samplers"][channel["sampler"]]["output"]),
                channel["target"],
            )
            nodes[target["node"]][target["path"]] = keys[round((phase or 0) * (len(keys) - 1))]
    found, waiting = {}, [(index, np.eye(4)) for index in glb.roots()]
    while waiting:
        index, parent = waiting.pop()
        found[index] = parent @ _local(nodes[index])
        waiting += [(child, found[index]) for child in nodes[index].get("children", [])]
    return found


def _local(node: Json) -> NDArray[Any]:
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", (1, 1, 1))
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix
