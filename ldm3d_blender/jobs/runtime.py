"""The runtime: a Python environment with torch, kept in the data folder, outside Blender's own.

runtime/py311, py313   one environment for each Python, so Blender 4 and 5 never undo each other's work
runtime/cache          uv's cache; environments are hard links into it, so a repair downloads nothing
"""

import functools
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Literal

from ..errors import UserError, write_error
from ..files import staged
from ..progress import Reporter
from .runtime_lock import LOCK_NAME, locked
from .runtime_process import folder_bytes, run_logged
from .runtime_uv import UNPACKED_PER_BYTE, Uv

State = Literal["missing", "broken", "outdated", "ready"]

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_MARKER_NAME = "installed.json"
_SELF_TEST = "import json, sys, torch; print(json.dumps(sys._base_executable))"


def state(data_folder: Path) -> State:
    """Cheap enough to call while drawing. `install` mends every state but "ready"."""
    environment = _environment(data_folder)
    try:
        if not environment.is_dir():
            return "missing"
        marker = json.loads((environment / _MARKER_NAME).read_bytes())
        # An environment borrows the Python of the Blender that made it, which may have been removed.
        if not (python(data_folder).exists() and Path(marker["base_python"]).exists()):
            return "broken"
        return "ready" if marker["pins"] == _pins(REQUIREMENTS) else "outdated"
    except (OSError, ValueError, KeyError, TypeError):
        return "broken"


def python(data_folder: Path) -> Path:
    return _environment(data_folder) / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


@functools.cache
def download_bytes() -> int:
    """About how much a first set-up downloads on this machine. Most of it is torch's GPU libraries."""
    if sys.platform == "linux":
        return 2_800_000_000
    return 2_500_000_000 if shutil.which("nvidia-smi") else 200_000_000


def install(data_folder: Path, reporter: Reporter, wheels: Path | None, offline: bool) -> None:
    """Make, repair or update the runtime for the running Python.

    With `wheels`, packages come from that folder alone. With `offline`, only from earlier downloads.
    """
    if wheels is not None:
        wheels = wheels.absolute()
        _check_wheel_folder(wheels)
    root = _root(data_folder)
    try:
        with locked(root, reporter):
            if not (state(data_folder) == "ready" and _self_test(data_folder, reporter)[0]):
                _check_free_space(root, wheels)
                _build(data_folder, Uv(root, reporter, wheels, offline), reporter)
    except OSError as error:
        raise write_error(error, root) from error


def remove(data_folder: Path) -> None:
    """Delete every Python's environment and the downloads behind them, and nothing else."""
    root = _root(data_folder)
    if not (root / LOCK_NAME).is_file():
        return
    try:
        with locked(root, None):
            for environment in root.glob("py3[0-9][0-9]"):
                _delete(environment)
            _delete(root / "cache")
            _log(data_folder).unlink(missing_ok=True)
    except OSError as error:
        raise write_error(error, root) from error


def _root(data_folder: Path) -> Path:
    return data_folder.absolute() / "runtime"


def _environment(data_folder: Path) -> Path:
    return _root(data_folder) / f"py{sys.version_info.major}{sys.version_info.minor}"


def _log(data_folder: Path) -> Path:
    return _root(data_folder) / "setup.log"


@functools.cache
def _pins(requirements: Path) -> list[str]:
    return [line for line in requirements.read_text("utf-8").splitlines() if not line.startswith("#")]


def _build(data_folder: Path, uv: Uv, reporter: Reporter) -> None:
    environment = _environment(data_folder)
    # Before anything is deleted: with no network or a wheel missing, the old environment stays.
    source = uv.choose_source(REQUIREMENTS)
    # A killed install can leave half a package that looks whole, so nothing of it is kept.
    _delete(environment)
    uv.install(environment, REQUIREMENTS, source)
    works, last_line = _self_test(data_folder, reporter)
    if not works:
        windows = "Install Microsoft's Visual C++ Redistributable, then set up again."
        remedy = windows if sys.platform == "win32" else "Remove the runtime, then set it up again."
        raise UserError(f"PyTorch was installed but does not start: {last_line}", remedy)
    with staged(environment / _MARKER_NAME) as marker:
        marker.write_text(json.dumps({"base_python": json.loads(last_line), "pins": _pins(REQUIREMENTS)}))


def _self_test(data_folder: Path, reporter: Reporter) -> tuple[bool, str]:
    """Whether torch loads, and the last line printed: the base Python's path as JSON, or the error."""
    works, output = run_logged(
        [python(data_folder), "-I", "-W", "ignore", "-c", _SELF_TEST],
        os.environ,
        _log(data_folder),
        lambda _: reporter.progress("Checking the runtime"),
    )
    return works, output.strip().rpartition("\n")[2]


def _check_wheel_folder(wheels: Path) -> None:
    if not any(wheels.glob("*.whl")):
        raise UserError(
            f"There are no wheels in {wheels}.",
            "Choose a folder filled by fill_wheel_folder.py, or clear the setting to download instead.",
        )


def _check_free_space(root: Path, wheels: Path | None) -> None:
    packed = download_bytes() if wheels is None else min(download_bytes(), folder_bytes(wheels))
    needed = packed * UNPACKED_PER_BYTE - folder_bytes(root / "cache")
    free = shutil.disk_usage(root).free
    if free < needed:
        raise UserError(
            f"Set-up needs about {needed / 1e9:.1f} GB in {root}, and {free / 1e9:.1f} GB is free.",
            "Free some space or choose a data folder on another drive.",
        )


def _delete(folder: Path) -> None:
    try:
        # First, so that a deletion cut short reads as "broken".
        (folder / _MARKER_NAME).unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise UserError(
            f"Cannot delete {folder}: {error.strerror or error}.",
            "Close any other Blender that is using it, then try again.",
        ) from error
