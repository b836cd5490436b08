"""The one running preview: its server, and the export that the server watches."""

import functools
import shutil
from pathlib import Path

from ..api import preview, worlds
from ..api.worlds import rendering
from ..files import scratch_folder, staged
from ..files.scratch import lasting_folder
from ..jobs.protocol import Listening, Notice, Progress
from ..jobs.runner import Steps, Task
from ..scene.export.report import Difference, Report
from ..settings import ExportSettings, MachineSettings, MeshSettings, PreviewSettings
from ..settings.exporting import RenderSettings
from ..viewer.adb import find_adb
from . import session

_server: tuple[Task[None], PreviewSettings] | None = None
# What the check of the latest export found.
differences: list[Difference] = []


def server() -> Task[None] | None:
    return (
        _server[0] if _server and _server[0] in session.runner.tasks and not _server[0].is_cancelled else None
    )


def listening() -> Listening | None:
    return task.listening if (task := server()) else None


@functools.cache
def has_adb() -> bool:
    return find_adb() is not None


def export(
    path: Path,
    settings: ExportSettings,
    mesh: MeshSettings,
    name: str = "",
    then: Steps[None] | None = None,
) -> Steps[None]:
    """Export, run `then`, report, and show the result on the open page if there is one. The check follows."""

    def deliver(report: Report) -> Steps[None]:
        if then:
            yield from then
        differences.clear()
        yield Notice(f"Exported {name or path.name}. " + "\n".join(report.lines()))
        if server() and path.suffix.lower() == ".glb" and path != _served_file():
            with staged(_served_file()) as partial:
                shutil.copyfile(path, partial)

    if check := (yield from worlds.export(path, settings, mesh, deliver=deliver)).check:
        differences[:] = check.differences
        if check.differences or check.failure:
            # On its own it takes the status box, where a task's later notices are only details.
            session.say(f"Exported {name or path.name}. " + "\n".join(check.lines()))
        else:
            yield Notice("\n".join(check.lines()))


def export_web_folder(folder: Path, settings: ExportSettings, mesh: MeshSettings) -> Steps[None]:
    with scratch_folder() as scratch:
        glb = scratch / "world.glb"
        yield from export(
            glb,
            settings,
            mesh,
            f"{folder}, for any static host that has HTTPS",
            preview.write_web_folder(glb, folder),
        )


def render(
    path: Path, settings: RenderSettings, exporting: ExportSettings, mesh: MeshSettings
) -> Steps[None]:
    remarks = yield from rendering.render(path, settings, exporting, mesh)
    yield Notice("\n".join([f"Rendered {path.name}.", *remarks]))


def show(
    machine: MachineSettings, serving: PreviewSettings, settings: ExportSettings, mesh: MeshSettings
) -> Steps[None]:
    """Export for the preview, and start its server unless it already runs with these settings."""
    return export(_served_file(), settings, mesh, then=_serve(machine, serving))


def _serve(machine: MachineSettings, serving: PreviewSettings) -> Steps[None]:
    global _server
    yield Progress("Starting the preview")
    has_adb.cache_clear()
    if running := server():
        if _server == (running, serving):
            return
        session.runner.remove(running)
    _server = session.start("Preview", preview.serve(machine, _served_file(), serving)), serving


@functools.cache
def _folder() -> Path:
    return lasting_folder("preview")


def _served_file() -> Path:
    return _folder() / "world.glb"
