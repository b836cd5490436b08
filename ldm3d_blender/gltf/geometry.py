"""The triangles of a GLB and their place. The scene's space is in metres, with +Y up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .glb import COMPONENTS, INDICES, VERTICES, WIDTHS, Glb, Json


def triangle_count(glb: Glb, node: Json) -> int:
    return int(sum(glb.all("accessors")[each["indices"]]["count"] for each in glb.primitives(node))) // 3


def textured_triangles(glb: Glb, material: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Corners (n, 3, 3), anticlockwise, and UVs (n, 3, 2) of the materials whose names begin so."""
    points, uv = [np.empty((0, 3, 3), np.float32)], [np.empty((0, 3, 2), np.float32)]
    wanted = glb.named("materials", material)
    for index, matrix in node_matrices(glb).items():
        for each in glb.primitives(glb.all("nodes")[index]):
            if each.get("material") in wanted and "TEXCOORD_0" in (attributes := each["attributes"]):
                order = slice(None, None, 1 if np.linalg.det(matrix) > 0 else -1)
                faces = accessor_array(glb, each["indices"]).reshape(-1, 3)[:, order]
                points.append(moved(accessor_array(glb, attributes["POSITION"]), matrix)[faces])
                uv.append(accessor_array(glb, attributes["TEXCOORD_0"])[faces])
    return np.concatenate(points), np.concatenate(uv)


def accessor_array(glb: Glb, index: int) -> NDArray[Any]:
    """(count, components), read-only. Other tools may interleave accessors in one view."""
    accessor = glb.all("accessors")[index]
    kind, view = np.dtype(COMPONENTS[accessor["componentType"]]), accessor["bufferView"]
    shape = accessor["count"], WIDTHS[accessor["type"]]
    strides = glb.all("bufferViews")[view].get("byteStride", shape[1] * kind.itemsize), kind.itemsize
    values = np.ndarray(shape, kind, glb.views[view], accessor.get("byteOffset", 0), strides)
    return values / np.float32(np.iinfo(kind).max) if accessor.get("normalized") else values


def moved(points: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    """Points (n, 3) under one matrix, or as (m, n, 3) under m of them."""
    affine = matrix.astype(np.float32).swapaxes(-1, -2)
    return np.asarray(points @ affine[..., :3, :3] + affine[..., 3:, :3])


def add_primitive(glb: Glb, faces: NDArray[Any], attributes: dict[str, NDArray[Any]]) -> Json:
    indices = faces.reshape(-1, 1).astype(np.uint16 if faces.max() < 2**16 - 1 else np.uint32)
    arrays = {name: glb.add_array(values, VERTICES) for name, values in attributes.items()}
    return {"attributes": arrays, "indices": glb.add_array(indices, INDICES)}


def add_copies(glb: Glb, mesh: int, matrices: NDArray[Any]) -> int:
    """A new mesh that holds `mesh` under each of `matrices`, and takes one draw call for each material."""
    primitives, linear = [], matrices[:, :3, :3]
    signs = np.where(np.linalg.det(linear) < 0, -1, 1)[:, None, None]
    for old in glb.all("meshes")[mesh]["primitives"]:
        arrays = {
            name: np.stack([accessor_array(glb, each)] * len(linear))
            for name, each in old["attributes"].items()
        }
        arrays["POSITION"] = moved(arrays["POSITION"], matrices)
        for name, turn in (("NORMAL", np.linalg.inv(linear)), ("TANGENT", linear.swapaxes(1, 2))):
            if name in arrays:
                turned = arrays[name][..., :3] @ turn
                arrays[name][..., :3] = turned / np.linalg.norm(turned, axis=-1, keepdims=True)
                arrays[name][..., 3:] *= signs
        faces, (copies, count, _) = (
            accessor_array(glb, old["indices"]).reshape(-1, 3),
            arrays["POSITION"].shape,
        )
        faces = np.where(signs < 0, faces[:, ::-1], faces) + count * np.arange(copies)[:, None, None]
        joined = {name: values.reshape(copies * count, -1) for name, values in arrays.items()}
        primitives.append(old | add_primitive(glb, faces, joined))
    return glb.add("meshes", {"primitives": primitives})


def node_matrices(glb: Glb) -> dict[int, NDArray[Any]]:
    """Each node's matrix at rest."""
    nodes, found, waiting = glb.all("nodes"), {}, [(index, np.eye(4)) for index in glb.roots()]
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
