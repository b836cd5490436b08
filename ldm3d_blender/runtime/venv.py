"""The runtime: a Python environment with torch, kept in the data folder, outside Blender's own.

runtime/py311, py313   one environment for each Python, so Blender 4 and 5 never undo each other's work
runtime/cache          uv's cache; environments are hard links into it, so a repair downloads nothing
runtime/base311        a copy of Blender's Python, only for a Microsoft Store Blender
"""

import functools
import json
import math
import os
import shutil
import sys
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import UserError, write_error
from ..files import locked, staged
from ..progress import Reporter, size_text
from . import base_python, builds, system, visual_cpp
from .installer import CACHE_NAME, LOG_NAME, UNPACKED_PER_BYTE, Uv
from .process import folder_bytes, run_logged

State = Literal["missing", "broken", "outdated", "ready"]

REQUIREMENTS = Path(__file__).parents[1] / "jobs" / "requirements.txt"
_MARKER_NAME = "installed.json"
# Also the proof that the folder is ours, so it is made first and never deleted.
LOCK_NAME = "ldm3d.lock"


class _Marker(NamedTuple):
    """Written last, so an environment without one was never finished."""

    base_python: str
    pins: list[str]


def state(data_folder: Path) -> State:
    """Cheap enough to call while drawing. `install` mends every state but "ready"."""
    environment = _environment(data_folder)
    try:
        if not environment.is_dir():
            return "missing"
        marker = _read_marker(environment)
        # An environment borrows the Python of the Blender that made it, which may have been removed.
        if not (marker and python(data_folder).exists() and Path(marker.base_python).exists()):
            return "broken"
    except OSError:
        return "broken"
    # A package that is no longer needed does no harm.
    return "ready" if set(marker.pins) >= set(_pins(REQUIREMENTS)) else "outdated"


def python(data_folder: Path) -> Path:
    return _environment(data_folder) / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def download_bytes() -> int:
    """About how much a first set-up downloads on this machine. Most of it is torch's GPU libraries."""
    return builds.download_bytes(builds.wanted()[0])


def lacks_better_build(data_folder: Path) -> bool:
    """Whether another build of torch would run the GPU, as after a new card or a first driver."""
    installed = _installed_build(data_folder)
    return bool(installed) and _build_to_install(data_folder) != installed


def install(data_folder: Path, reporter: Reporter, wheels: Path | None, offline: bool) -> None:
    """Make, repair or update the runtime for the running Python.

    With `wheels`, packages come from that folder alone. With `offline`, only from earlier downloads.
    """
    system.require_for_torch()
    if wheels is not None:
        wheels = wheels.absolute()
        _check_wheel_folder(wheels)
    root = _root(data_folder)
    try:
        with _locked(root, reporter):
            is_unsuited = not (wheels or offline) and lacks_better_build(data_folder)
            if state(data_folder) != "ready" or is_unsuited or _torch_failure(data_folder, reporter):
                _build(data_folder, reporter, wheels, offline)
    except OSError as error:
        raise write_error(error, root) from error


def remove(data_folder: Path) -> None:
    """Delete every Python's environment and the downloads behind them, and nothing else."""
    root = _root(data_folder)
    if not (root / LOCK_NAME).is_file():
        return
    try:
        with _locked(root, None):
            for environment in [*root.glob("py3[0-9][0-9]"), *root.glob("base3[0-9][0-9]")]:
                _delete(environment)
            _delete(root / CACHE_NAME)
            (root / LOG_NAME).unlink(missing_ok=True)
    except OSError as error:
        raise write_error(error, root) from error


def _locked(root: Path, reporter: Reporter | None) -> AbstractContextManager[None]:
    """Waits for its turn given a `reporter`, else refuses."""

    def wait() -> None:
        if reporter is None:
            raise UserError("Another Blender is setting up the runtime.", "Wait for it, or cancel it.")
        reporter.progress("Waiting for another Blender's set-up")

    if any(root.glob("*")) and not (root / LOCK_NAME).exists():
        raise UserError(f"{root} holds files that are not LDM3D's.", "Choose another data folder.")
    return locked(root / LOCK_NAME, wait)


def _root(data_folder: Path) -> Path:
    root = data_folder.absolute() / "runtime"
    # Windows redirects a Store app's files in the profile, and uv would not find them under their usual name.
    return root.resolve() if base_python.is_sealed() else root


def _environment(data_folder: Path) -> Path:
    return _root(data_folder) / f"py{sys.version_info.major}{sys.version_info.minor}"


@functools.cache
def _pins(requirements: Path) -> list[str]:
    return [line for line in requirements.read_text("utf-8").splitlines() if not line.startswith("#")]


def _read_marker(environment: Path) -> _Marker | None:
    try:
        return _Marker(**json.loads((environment / _MARKER_NAME).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def _installed_build(data_folder: Path) -> str:
    """From the name of torch's metadata, such as torch-2.13.0+cu126.dist-info; empty if there is none."""
    packages = "Lib/site-packages" if sys.platform == "win32" else "lib/python*/site-packages"
    with suppress(OSError):
        for metadata in _environment(data_folder).glob(f"{packages}/torch-*.dist-info"):
            return metadata.stem.partition("+")[2] or (
                builds.STANDARD if sys.platform == "linux" else builds.CPU
            )
    return ""


def _build_to_install(data_folder: Path) -> str:
    """The installed one while it serves, as its downloads are kept. Every build runs on the CPU."""
    installed, wanted = _installed_build(data_folder), builds.wanted()
    return installed if installed and (installed in wanted or wanted == (builds.CPU,)) else wanted[0]


def _build(data_folder: Path, reporter: Reporter, wheels: Path | None, offline: bool) -> None:
    root, environment, build = _root(data_folder), _environment(data_folder), _build_to_install(data_folder)
    _check_free_space(root, wheels, build)
    base = base_python.usable(root / f"base{environment.name.removeprefix('py')}", reporter)
    uv = Uv(root, base, reporter, wheels, offline)
    # Before anything is deleted: with no network or a wheel missing, the old environment stays.
    source, build = uv.choose_source(REQUIREMENTS, build)
    old = _read_marker(environment)
    is_other_version = old and any(
        pin.startswith("torch==") and pin not in _pins(REQUIREMENTS) for pin in old.pins
    )
    if is_other_version or (not wheels and _installed_build(data_folder) not in ("", build)):
        # Otherwise gigabytes of the old torch and its GPU libraries would stay for good.
        _delete(uv.downloads)
    # A killed install can leave half a package that looks whole, so nothing of it is kept.
    _delete(environment)
    uv.install(environment, REQUIREMENTS, source)
    if failure := _torch_failure(data_folder, reporter):
        remedy = (
            system.VISUAL_CPP_REMEDY
            if sys.platform == "win32"
            else "Remove the runtime, then set it up again."
        )
        raise UserError(f"PyTorch was installed but does not start: {failure}.", remedy)
    marker = _Marker(str(base.resolve()), _pins(REQUIREMENTS))
    with staged(environment / _MARKER_NAME) as partial:
        partial.write_text(json.dumps(marker._asdict()))


def _torch_failure(data_folder: Path, reporter: Reporter) -> str | None:
    """Why torch does not load in the runtime, or None if it does."""
    program = "import runpy, sys; runpy.run_path(sys.argv[1])['load'](); import torch"
    works, output = run_logged(
        [python(data_folder), "-I", "-X", "utf8", "-c", program, visual_cpp.__file__],
        os.environ,
        _root(data_folder) / LOG_NAME,
        lambda _: reporter.progress("Checking the runtime"),
    )
    if works:
        return None
    return output.strip().rpartition("\n")[2] if "Traceback" in output else "it crashed"


def _check_wheel_folder(wheels: Path) -> None:
    if not any(wheels.glob("*.whl")):
        raise UserError(
            f"There are no wheels in {wheels}.",
            "Choose a folder filled by fill_wheel_folder.py, or clear the setting to download instead.",
        )


def _check_free_space(root: Path, wheels: Path | None, build: str) -> None:
    packed = min(builds.download_bytes(build), folder_bytes(wheels) if wheels else math.inf)
    needed = packed * UNPACKED_PER_BYTE - folder_bytes(root / CACHE_NAME)
    free = shutil.disk_usage(root).free
    if free < needed:
        raise UserError(
            f"Set-up needs about {size_text(needed)} in {root}, and {size_text(free)} is free.",
            "Free some space or choose a data folder on another drive.",
        )


def _delete(folder: Path) -> None:
    try:
        # First, so that a deletion cut short reads as "broken".
        (folder / _MARKER_NAME).unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(_without_length_limit(folder))
    except OSError as error:
        raise UserError(
            f"Cannot delete {folder}: {error.strerror or error}.",
            "Close any other Blender that is using it, then try again.",
        ) from error


def _without_length_limit(folder: Path) -> str:
    """Paths inside torch are 167 characters long, and Windows stops at 260 unless asked in this form."""
    path = os.path.normpath(folder)
    if sys.platform == "win32":
        return "\\\\?\\" + (f"UNC{path[1:]}" if path.startswith("\\\\") else path)
    return path
