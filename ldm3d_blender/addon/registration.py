"""Adding the interface to Blender, and taking it out again."""

import sys
from importlib import import_module
from typing import Any

import bpy
from bpy.types import Context

from . import aim, derived, following, lazy, preferences, properties, shadows, tint, tour_fields

COMMAND = "ldm3d"

_OPERATORS = (
    "capturing correcting editing exporting generating history importing "
    "messages notes objects repairing running shaping staging tour upscaling viewpoints"
)
# In the order in which the sidebar shows them.
_PANELS = "preferences main generate world edit scene tour deliver"
_CLASSES: list[Any] = [
    *properties.CLASSES,
    derived.Derived,
    tour_fields.TourFields,
    *(cls for name in _OPERATORS.split() for cls in import_module(f".operators.{name}", __package__).CLASSES),
    *(cls for name in _PANELS.split() for cls in import_module(f".panels.{name}", __package__).CLASSES),
]
_commands: list[Any] = []


def _import_entry(menu: Any, context: Context) -> None:
    menu.layout.operator("ldm3d.import_panorama", text="360 Panorama as World")


def _export_entry(menu: Any, context: Context) -> None:
    menu.layout.operator("ldm3d.export", text="World for VR (.glb)")


def _upscale_entry(menu: Any, context: Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator("ldm3d.upscale_textures")


_MENU_ENTRIES = {
    "TOPBAR_MT_file_import": _import_entry,
    "TOPBAR_MT_file_export": _export_entry,
    "IMAGE_MT_image": _upscale_entry,
    "NODE_MT_node": _upscale_entry,
}


def _run_command(argv: list[str]) -> int:
    from ..cli.main import main

    return main(argv, preferences.machine(), f"blender -c {COMMAND}")


def register() -> None:
    properties.watch_prompt(lambda group, context: lazy.session.preload())
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    properties.attach()
    aim.register()
    tint.register()
    following.register()
    shadows.register()
    for menu, entry in _MENU_ENTRIES.items():
        getattr(bpy.types, menu).append(entry)
    _commands.append(bpy.utils.register_cli_command(COMMAND, _run_command))


def unregister() -> None:
    if f"{__package__}.session" in sys.modules:
        lazy.session.close()
    bpy.utils.unregister_cli_command(_commands.pop())
    for menu, entry in _MENU_ENTRIES.items():
        getattr(bpy.types, menu).remove(entry)
    shadows.unregister()
    following.unregister()
    tint.unregister()
    aim.unregister()
    properties.detach()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
