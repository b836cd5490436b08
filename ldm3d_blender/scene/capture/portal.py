"""Rendering tiles of other heads' views in one picture, by a Ray Portal around the camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...imaging.arrays import Floats, Ints
from ...panorama.hidden import tiles
from ..blender.context import metres_per_unit
from ..blender.nodes import Graph, tree_of
from .eyes import TOUCHING, Eye

_CORNERS = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
_FACES = [(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)]


@contextmanager
def showing(scene: Any, eye: Eye, heads: Floats, chosen: Ints, height: int) -> Iterator[tuple[int, int]]:
    """Meanwhile the camera at `eye` sees an atlas of the `chosen` tiles, of the width and height yielded."""
    unit, across = metres_per_unit(scene), int(np.ceil(len(chosen) ** 0.5))
    origins = np.array([eye.beside(head, unit) for head in heads.tolist()])
    # The rays through the bottom left corner of each tile's picture, as turns of +Y.
    longitude, latitude = tiles.angles(
        chosen[:, 1] + tiles.CELLS + 1 / tiles.ZOOM, chosen[:, 2] - 1 / tiles.ZOOM, height
    )
    turns = np.column_stack([latitude, 0 * latitude, eye.heading - longitude])
    tables = [tiles.to_atlas(each[:, None, None], across) for each in (origins[chosen[:, 0]], turns)]

    mesh = bpy.data.meshes.new("Portal")
    mesh.from_pydata((np.array(_CORNERS) * TOUCHING / unit / 2).tolist(), [], _FACES)
    mesh.materials.append(_material(tables[0], tables[1], span=tiles.TEXELS / tiles.ZOOM * np.pi / height))
    portal: Any = bpy.data.objects.new("Portal", mesh)
    portal.location = eye.place
    for kind in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(portal, f"visible_{kind}", False)
    scene.collection.objects.link(portal)
    yield across * tiles.TEXELS, len(tables[0]) * tiles.TEXELS
    bpy.data.objects.remove(portal)


def _material(origins: np.ndarray, turns: np.ndarray, span: float) -> Any:
    """The tables have an entry for each tile, whose picture is `span` radians across."""
    material = bpy.data.materials.new("Portal")
    graph = Graph(tree_of(material))
    window = graph.add("ShaderNodeTexCoord").outputs["Window"]

    def looked_up(table: np.ndarray) -> Any:
        image: Any = bpy.data.images.new("Portal", *table.shape[1::-1], float_buffer=True, is_data=True)
        image.pixels.foreach_set(
            np.dstack([table, np.ones(table.shape[:2])])[::-1].astype(np.float32).ravel()
        )
        options = {"image": image, "interpolation": "Closest", "extension": "EXTEND"}
        return graph.add("ShaderNodeTexImage", {"Vector": window}, **options).outputs["Color"]

    within = graph.vector("FRACTION", graph.vector("MULTIPLY", window, (*turns.shape[1::-1], 0)))
    right, up, _ = graph.add("ShaderNodeSeparateXYZ", {0: graph.scale(within, span)}).outputs
    turn = graph.vector("ADD", looked_up(turns), graph.combine(up, 0, graph.math("MULTIPLY", right, -1)))
    ray = graph.add(
        "ShaderNodeVectorRotate", {"Vector": (0, 1, 0), "Rotation": turn}, rotation_type="EULER_XYZ"
    )
    portal = graph.add(
        "ShaderNodeBsdfRayPortal", {"Position": looked_up(origins), "Direction": ray.outputs[0]}
    )
    # A head may look through the spot where the eye is.
    is_again = graph.add("ShaderNodeLightPath").outputs["Transparent Depth"]
    clear = graph.add("ShaderNodeBsdfTransparent")
    mix = graph.add("ShaderNodeMixShader", {0: is_again, 1: portal.outputs[0], 2: clear.outputs[0]})
    graph.add("ShaderNodeOutputMaterial", {"Surface": mix.outputs[0]})
    return material
