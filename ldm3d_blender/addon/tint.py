"""The tint on the selected region of a world. Only the viewport has it, and no render or export."""

from typing import Any

import bpy
from bpy.types import Object

from . import aim, lazy
from .selection import active_world

# Blender's own colour for what is selected, in linear light, and how much of it covers the picture.
_COLOR = 1.0, 0.35, 0.02, 0.45
_handlers: list[Any] = []
# What is on the GPU, by what it was made from.
_made: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def _draw() -> None:
    context: Any = bpy.context
    if not aim.is_tab_shown(context):
        return
    if not ((world := active_world(context)) and lazy.selected_region.as_text(world)):
        return
    import gpu

    shader: Any = gpu.shader.from_builtin("IMAGE")
    batch, texture = _on_gpu(world, shader, context)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(False)
    matrices: Any = gpu.matrix
    with matrices.push_pop():
        matrices.multiply_matrix(world.matrix_world)
        shader.uniform_sampler("image", texture)
        batch.draw(shader)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _on_gpu(world: Object, shader: Any, context: Any) -> tuple[Any, Any]:
    import gpu
    import numpy as np
    from gpu_extras.batch import batch_for_shader

    assert world.data
    controls = (lazy.modifier.get_control(world, name) for name, *_ in lazy.modifier.controls(world))
    key = lazy.selected_region.as_text(world), world.data.session_uid, *controls
    if key not in _made:
        points, uv = lazy.selected_region.surface(world, context.evaluated_depsgraph_get())
        mask = lazy.selected_region.mask(world)[::-1]
        texels = np.where(
            mask[..., None], np.array(_COLOR, np.float32), np.array((*_COLOR[:3], 0), np.float32)
        )
        types: Any = gpu.types
        texture = types.GPUTexture(
            mask.shape[::-1], format="RGBA16F", data=types.Buffer("FLOAT", texels.size, texels.ravel())
        )
        corners: Any = {"pos": points, "texCoord": uv}
        _made.clear()
        _made[key] = batch_for_shader(shader, "TRIS", corners), texture
    return _made[key]


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    _made.clear()
