"""Tasks that put worlds into the open file, change them, and export them.

Undo and loading invalidate Blender's objects, so none is held across a wait: a world is found again.
"""

from .building import SPHERE, add, edit, rebuild, swap
from .exporting import export
from .generating import generate, repaint_mask
from .importing import import_world

__all__ = ["SPHERE", "add", "edit", "export", "generate", "import_world", "rebuild", "repaint_mask", "swap"]
