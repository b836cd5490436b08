"""Tasks that put worlds into the open file, change them, and export them.

Undo and loading invalidate Blender's objects, so none is held across a wait: a world is found again.
"""

from .building import SPHERE, add, apply_edit, edit, rebuild, swap
from .exporting import export
from .generating import generate
from .importing import import_world

__all__ = ["SPHERE", "add", "apply_edit", "edit", "export", "generate", "import_world", "rebuild", "swap"]
