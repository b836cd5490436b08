"""One bake with Cycles, in a scratch scene."""

from typing import Any

import bpy
from bpy.types import Image

from ...errors import UserError


def bake_into(scene: Any, obj: Any, target: Image, kind: Any, samples: int, margin: int) -> None:
    """Bake the scratch `obj` on its active UV map. Its materials are scratch copies, as each gets a node."""
    mesh = obj.data
    for material in mesh.materials:
        nodes = material.node_tree.nodes
        for node in nodes:
            node.select = False
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select = target, True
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
