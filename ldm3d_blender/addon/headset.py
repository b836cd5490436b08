"""The one running preview: its server, and the export that the server watches."""

import functools
import shutil
from pathlib import Path

from ..api import preview, worlds
from ..api.worlds import rendering
from ..files import scratch_folder, staged
from ..files.scratch import lasting_folder
from ..jobs.protocol import Listening, Notice
from ..jobs.runner import Steps, Task
from ..settings import ExportSettings, MachineSettings, MeshSettings, PreviewSettings
from ..settings.exporting import RenderSettings
from ..viewer.adb import find_adb
from . import session

_server: tuple[Task[None], PreviewSettings] | None = None


def server() -> Task[None] | None:
    return (
        _server[0] if _server and _server[0] in session.runner.tasks and not _server[0].is_cancelled else None
    )


def listening() -> Listening | None:
    return task.listening if (task := server()) else None


@functools.cache
def has_adb() -> bool:
    return find_adb() is not None


def export(path: Path, settings: ExportSettings, mesh: MeshSettings) -> Steps[None]:
    """Export, report, and show the result on the open page if there is one."""
    report = yield from worlds.export(path, settings, mesh)
    yield from _announce(path, path.name, report.lines())


def _announce(path: Path, name: str, lines: list[str]) -> Steps[None]:
    yield Notice(f"Exported {name}. " + "\n".join(lines))
    if server() and path.suffix.lower() == ".glb" and path != _served_file():
        with staged(_served_file()) as partial:
            shutil.copyfile(path, partial)


def export_web_folder(folder: Path, settings: ExportSettings, mesh: MeshSettings) -> Steps[None]:
    with scratch_folder() as scratch:
        report = yield from worlds.export(scratch / "world.glb", settings, mesh)
        yield from preview.write_web_folder(scratch / "world.glb", folder)
        yield from _announce(scratch / "world.glb", folder.name, report.lines())
    yield Notice(f"Put {folder} on any static host that has HTTPS.")


def render(
    path: Path, settings: RenderSettings, exporting: ExportSettings, mesh: MeshSettings
) -> Steps[None]:
    remarks = yield from rendering.render(path, settings, exporting, mesh)
    yield Notice("\n".join([f"Rendered {path.name}.", *remarks]))


def show(
    machine: MachineSettings, serving: PreviewSettings, settings: ExportSettings, mesh: MeshSettings
) -> Steps[None]:
    """Export for the preview, and start its server unless it already runs with these settings."""
    global _server
    yield from export(_served_file(), settings, mesh)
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
