"""Fresh environments outside the checkout, and commands run in them."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
BLENDERS = [
    (python, f"bpy{each.specifier}")
    for each in map(Requirement, PYPROJECT["project"]["dependencies"])
    for python in ("3.11", "3.13")
    if each.name == "bpy" and each.marker.evaluate({"python_version": python})
]

slow = pytest.mark.skipif(
    not os.environ.get("LDM3D_SLOW_TESTS"), reason="installs real packages: set LDM3D_SLOW_TESTS=1"
)


def run(*command, cwd=None, seconds=900, **variables):
    """Returns what the command printed, and fails the test with it if the command fails."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=seconds,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def script(name, *arguments, **variables):
    return run(sys.executable, ROOT / "scripts" / name, *arguments, **variables)


def new_environment(folder, python, *requirements):
    """Returns the folder that holds the environment's programs."""
    run(find_uv_bin(), "venv", "--no-project", "--python", python, folder)
    run(find_uv_bin(), "pip", "install", "--python", folder, *requirements)
    return folder / ("Scripts" if sys.platform == "win32" else "bin")
