"""Reading the extension's preferences: where things are kept and what runs them."""

from typing import Any

import bpy

from ..settings import MachineSettings
from .properties import values

ADDON = __name__.rsplit(".", 2)[0]


def preferences() -> Any:
    addons: Any = bpy.context.preferences and bpy.context.preferences.addons
    return addons[ADDON].preferences


def machine() -> MachineSettings:
    chosen = values(preferences(), MachineSettings)
    return MachineSettings.from_values(chosen | {"offline": not bpy.app.online_access})
