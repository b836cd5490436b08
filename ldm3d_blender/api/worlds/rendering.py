"""The task that makes a stereo 360 picture or a cube map of what an export shows."""

from dataclasses import replace
from pathlib import Path

from ...errors import UserError
from ...files import check_writable, scratch_folder, staged
from ...jobs import work
from ...jobs.requests import call
from ...jobs.runner import Steps
from ...scene.blender import second
from ...settings import ExportSettings, MeshSettings
from ...settings.exporting import RenderSettings
from .exporting import export


def render(
    path: Path,
    settings: RenderSettings,
    exporting: ExportSettings,
    mesh: MeshSettings,
    glb: Path | None = None,
) -> Steps[list[str]]:
    """Write a JPEG of the current scene, or else of the file `glb`. Returns the export's remarks."""
    if path.suffix.lower() not in (".jpg", ".jpeg"):
        raise UserError(f"Cannot render to {path.name}.", "Choose a name that ends in .jpg.")
    if settings.width % 4:
        raise UserError(f"Width cannot be {settings.width}.", "Use a multiple of 4.")
    check_writable(path)
    overwrite, remarks = path.exists(), []
    with scratch_folder() as scratch:
        if glb is None:
            glb = scratch / "scene.glb"
            remarks = (yield from export(glb, replace(exporting, check=False), mesh, settings.stop)).remarks()
        with staged(path.absolute(), overwrite) as partial:
            yield from call(work.rendering.render, glb, settings, second.command(), partial)
    return remarks
