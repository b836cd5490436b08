"""Blender properties made from the settings classes, and reading settings back from them."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, PropertyGroup

from .. import settings
from ..settings.building import AimSettings, RoomSettings
from ..settings.capturing import CaptureSettings
from ..settings.options import Option, Settings

C = TypeVar("C", bound=type)

# For a path that an operator takes. Since 4.5, Blender warns of "//" where this is not declared.
PATH_ARGUMENT: set[Any] = {"SKIP_SAVE"} | (
    {"PATH_SUPPORTS_BLEND_RELATIVE"} if tuple(bpy.app.version) >= (4, 5) else set()
)


def with_settings(
    source: type[Settings], without: Collection[str] = (), as_arguments: bool = False
) -> Callable[[C], C]:
    """Give a class a property for each setting. An operator's arguments last for one call only."""

    def decorate(cls: C) -> C:
        made = {
            name: _property(option, as_arguments) for name, option in source.options() if name not in without
        }
        cls.__annotations__ = cls.__annotations__ | made
        return cls

    return decorate


def _property(option: Option, is_argument: bool) -> Any:
    flags = {"SKIP_SAVE"} if is_argument else set()
    common: dict[str, Any] = {"name": option.label, "description": option.help, "options": flags}
    # A script says scale=2, not scale="2".
    if option.choices and not (is_argument and isinstance(option.default, int)):
        items = [(str(value), *words) for value, words in option.choices.items()]
        return EnumProperty(items=items, default=str(option.default), **common)
    if option.bounds:
        common |= {"min": option.bounds[0], "max": option.bounds[1]}
    if option.path:
        common["subtype"] = "DIR_PATH" if option.path == "folder" else "FILE_PATH"
    makers: dict[type, Any] = {
        bool: BoolProperty,
        int: IntProperty,
        float: FloatProperty,
        str: StringProperty,
    }
    return makers[type(option.default)](default=option.default, **common)


def values(owner: Any, source: type[Settings], only_set: bool = False) -> dict[str, Any]:
    """The settings of `source` that `owner` has properties for."""
    found = {}
    for name, option in source.options():
        if name in owner.bl_rna.properties and (not only_set or owner.is_property_set(name)):
            value = type(option.default)(getattr(owner, name))
            if isinstance(value, float):
                # Undo the rounding to 32 bits, so that 0.05 is not below a bound of 0.05.
                value = float(f"{value:.6g}")
            found[name] = bpy.path.abspath(value) if value and (option.path or name == "model") else value
    return found


def _group(source: type[Settings], without: Collection[str] = ()) -> type:
    # Which model runs is this machine's choice, never that of a file that someone sent.
    left_out = {"model", "reference", *without}
    return with_settings(source, left_out)(type(f"LDM3D_{source.__name__}", (PropertyGroup,), {}))


# Remix and Repaint have their own prompts, and take the rest from Generate.
_FROM_GENERATE = {name for name, _ in settings.GenerateSettings.options()} - {"prompt"}
_SCENE_GROUPS = {
    "generate": _group(settings.GenerateSettings),
    "size": _group(settings.ResolutionSettings),
    "vary": _group(settings.VariationSettings),
    "remix": _group(settings.RemixSettings, _FROM_GENERATE),
    "repaint": _group(settings.RepaintSettings, _FROM_GENERATE),
    "upscale": _group(settings.UpscaleSettings, {"size"}),
    "mesh": _group(settings.MeshSettings),
    "room": _group(RoomSettings),
    "aim": _group(AimSettings),
    "capture": _group(CaptureSettings, {"head_travel"}),
    "export": _group(settings.ExportSettings),
}
_Preview = _group(settings.PreviewSettings)
_Scene = type(
    "LDM3D_Scene",
    (PropertyGroup,),
    {"__annotations__": {name: PointerProperty(type=group) for name, group in _SCENE_GROUPS.items()}},
)
CLASSES = (*_SCENE_GROUPS.values(), _Preview, _Scene)


def watch_prompt(update: Callable[[Any, Context], None]) -> None:
    """Have `update` called at each letter typed. Call this before the classes are registered."""
    _SCENE_GROUPS["generate"].__annotations__["prompt"].keywords.update(
        options={"TEXTEDIT_UPDATE"}, update=update
    )


def attach() -> None:
    types: Any = bpy.types
    types.Scene.ldm3d = PointerProperty(type=_Scene)
    # Not saved, so that opening a file never starts sharing on the network.
    types.WindowManager.ldm3d_preview = PointerProperty(type=_Preview)


def detach() -> None:
    types: Any = bpy.types
    del types.Scene.ldm3d, types.WindowManager.ldm3d_preview


def panel(context: Context) -> Any:
    """The panel's controls, grouped as in `_SCENE_GROUPS`."""
    scene: Any = context.scene
    return scene.ldm3d


def preview(context: Context) -> Any:
    manager: Any = context.window_manager
    return manager.ldm3d_preview
