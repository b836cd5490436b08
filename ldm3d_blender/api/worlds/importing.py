"""The task that makes a world of a user's pictures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...edits import ESTIMATE_DEPTH
from ...jobs.protocol import Notice
from ...jobs.runner import Steps
from ...panorama import store
from ...settings import EstimateSettings, ImportSettings, MachineSettings
from .. import panoramas
from .building import add, apply_edit
from .objects import finished

if TYPE_CHECKING:
    from bpy.types import Object


def import_world(
    machine: MachineSettings, color: Path | Sequence[Path], depth: Path | None, settings: ImportSettings
) -> Steps[Object]:
    """A new world from what `import_pictures` takes, or from a panorama folder or its panorama.json."""
    if isinstance(color, Path) and (color.is_dir() or color.name == store.RECORD):
        return (yield from add(color if color.is_dir() else color.parent, undo_step="Import Panorama"))
    folder = yield from panoramas.import_pictures(machine, color, depth, settings)
    obj = yield from add(folder, undo_step="Import Panorama")
    if panoramas.wants_estimate(machine, folder):
        yield Notice("Estimating its depth with Depth Anything.")
        obj = yield from apply_edit(machine, obj, ESTIMATE_DEPTH, EstimateSettings())
    return (yield from finished(machine, obj, folder))
