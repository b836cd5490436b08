"""Tasks that put worlds into the open file, change them, and export them.

Undo and loading invalidate Blender's objects, so none is held across a wait: a world is found again.
"""

from .building import SPHERE, add, apply_edit, edit, rebuild, swap
from .exporting import export
from .generating import generate
from .importing import import_world
from .objects import find_objects, lift_out, remove, select

__all__ = [
    "SPHERE",
    "add",
    "apply_edit",
    "edit",
    "export",
    "find_objects",
    "generate",
    "import_world",
    "lift_out",
    "rebuild",
    "remove",
    "select",
    "swap",
]
