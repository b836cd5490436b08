"""Calling a function of this package in a Blender of its own, which ends with the worker."""

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import PIL

from ..runtime.process import run_logged

_ORDER = "LDM3D_ORDER"
_PROGRAM = f"""
import importlib, json, os, sys
paths, module, function, arguments = json.loads(os.environ["{_ORDER}"])
sys.path += paths
getattr(importlib.import_module("ldm3d_blender." + module), function)(**arguments)
"""


def call(
    blender: list[str], function: str, arguments: dict[str, Any], log: Path, watch: Callable[[str], None]
) -> str:
    """Returns the output, which `watch` is given as it grows.

    `blender` runs the Python code that follows it. `function` is a dotted path within the package.
    Blender 4.2 can crash as it quits, so the function must say itself that it finished.
    """
    # Blender has Pillow only where the extension is enabled, and a factory start enables none.
    paths = [str(Path(__file__).parents[2]), str(Path(PIL.__file__).parents[1])]
    order = json.dumps([paths, *function.rsplit(".", 1), arguments])
    return run_logged([*blender, _PROGRAM], os.environ | {_ORDER: order}, log, watch)[1]


def cause_of_failure(output: str) -> str:
    """The last error in a Blender's output, all of which goes to the job's log."""
    sys.stderr.write(output)
    return str((re.findall(r"^\w*Error: .*", output, re.MULTILINE) or ["it stopped early"])[-1])
