"""Controls that show something other than what is stored: lengths in the scene's own units, where the
file holds metres, and the upscaler that suits this machine until the artist picks one."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, PointerProperty
from bpy.types import Context, PropertyGroup

from ..settings import MeshSettings
from ..settings.generating import UPSCALERS
from . import lazy
from .preferences import machine
from .properties import panel
from .selection import active_world


def _unit() -> float:
    from ..scene.blender.context import metres_per_unit

    assert bpy.context.scene
    return metres_per_unit(bpy.context.scene)


def _get_head_travel(_: Any) -> float:
    return float(panel(bpy.context).mesh.head_travel / _unit())


def _set_head_travel(_: Any, value: float) -> None:
    panel(bpy.context).mesh.head_travel = value * _unit()


def _get_far(_: Any) -> float:
    world = active_world(bpy.context)
    return lazy.modifier.get_control(world, lazy.modifier.FAR_DISTANCE) / _unit() if world else 0


def _set_far(_: Any, value: float) -> None:
    if (world := active_world(bpy.context)) and not world.library:
        lazy.modifier.set_control(world, lazy.modifier.FAR_DISTANCE, max(value * _unit(), 1))


def _get_upscaler(_: Any) -> int:
    stored = panel(bpy.context).upscale
    name = stored.upscaler if stored.is_property_set("upscaler") else lazy.setup.suited_upscaler(machine())
    return list(UPSCALERS).index(name)


def _set_upscaler(_: Any, index: int) -> None:
    panel(bpy.context).upscale.upscaler = list(UPSCALERS)[index]


def _length(name: str, description: str, read: Any, write: Any) -> Any:
    return FloatProperty(name=name, description=description, unit="LENGTH", min=0, get=read, set=write)


class Derived(PropertyGroup):
    __annotations__ = {
        "head_travel": _length(
            "Head Travel",
            dict(MeshSettings.options())["head_travel"].help,
            _get_head_travel,
            _set_head_travel,
        ),
        "far_distance": _length("Far Distance", "How far away the sky is, before Scale", _get_far, _set_far),
        "upscaler": EnumProperty(
            name="Upscaler",
            items=[(name, *words) for name, words in UPSCALERS.items()],
            get=_get_upscaler,
            set=_set_upscaler,
        ),
    }

    @classmethod
    def register(cls) -> None:
        types: Any = bpy.types
        types.Scene.ldm3d_derived = PointerProperty(type=cls)

    @classmethod
    def unregister(cls) -> None:
        types: Any = bpy.types
        del types.Scene.ldm3d_derived


def derived(context: Context) -> Any:
    scene: Any = context.scene
    return scene.ldm3d_derived
