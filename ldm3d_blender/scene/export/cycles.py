"""One bake with Cycles, in a scratch scene."""

from typing import Any

import bpy
from bpy.types import Image
from mathutils import Matrix

from ...errors import UserError


def bake_into(
    scene: Any, mesh: Any, target: Image, kind: Any, samples: int, margin: int, matrix: Matrix | None = None
) -> None:
    """Bake `mesh` on its active UV map. Its materials are scratch copies, as each gets a node."""
    for material in mesh.materials:
        nodes = material.node_tree.nodes
        for node in nodes:
            node.select = False
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select = target, True
    obj = bpy.data.objects.new(mesh.name, mesh)
    obj.matrix_world = Matrix.Identity(4) if matrix is None else matrix
    scene.collection.objects.link(obj)
    obj.select_set(True)
    scene.view_layers[0].objects.active = obj
    try:
        scene.render.engine = "CYCLES"
        scene.cycles.samples, scene.cycles.use_denoising = samples, False
        bpy.ops.object.bake(type=kind, margin=margin, margin_type="EXTEND", use_clear=False)
    except (RuntimeError, TypeError) as error:
        names = ", ".join(material.name.rpartition(".")[0] or material.name for material in mesh.materials)
        raise UserError(
            f"The material {names} could not be baked: {str(error).strip()}",
            "Enable the Cycles add-on, or use plain image textures.",
        ) from error
