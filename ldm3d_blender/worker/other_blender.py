"""Calling a function of this package in a Blender of its own, which ends with the worker."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import PIL

from ..errors import UserError
from ..files import scratch_folder
from ..runtime.process import run_logged
from .reporter import JobReporter

_ORDER = "LDM3D_ORDER"
_DOING = re.compile(r"^doing (\[.*\])\s*$", re.MULTILINE)
_PROGRAM = f"""
import importlib, json, os, sys
paths, function, order = json.loads(os.environ["{_ORDER}"])
sys.path = [paths[0], *sys.path, paths[1]]
importlib.import_module("ldm3d_blender.scene.blender.second").serve(function, order)
"""


def ask(reporter: JobReporter, blender: list[str], function: str, arguments: dict[str, Any]) -> Any:
    """The result of `function`, which takes and gives JSON; paths go as text. See scene/blender/second.py.

    `blender` runs the Python code that follows it. `function` is a dotted path within the package.
    """

    def latest(output: str) -> tuple[str, float, float]:
        doing, done, total = json.loads((_DOING.findall(output) or ['["starting Blender", 0, 0]'])[-1])
        return doing, done, total

    def watch(output: str) -> None:
        doing, done, total = latest(output)
        reporter.progress(doing[0].upper() + doing[1:], done, total)

    with scratch_folder() as folder:
        (order := folder / "order.json").write_text(json.dumps(arguments, default=str), encoding="ascii")
        # Blender has Pillow only where the extension is enabled, and a factory start enables none.
        paths = [str(Path(__file__).parents[2]), str(Path(PIL.__file__).parents[1])]
        environment = os.environ | {_ORDER: json.dumps([paths, function, str(order)])}
        _, output = run_logged([*blender, _PROGRAM], environment, folder / "log.txt", watch)
        # Blender 4.2 can crash as it quits, so its exit code tells nothing.
        if not (folder / "answer.json").is_file():
            failure = f"Blender failed while {latest(output)[0]}: {_cause_of_failure(output).rstrip('.')}."
            raise UserError(failure, "Try again without that, or with more memory free.")
        answer = json.loads((folder / "answer.json").read_bytes())
    if "refusal" in answer:
        raise UserError(*answer["refusal"])
    return answer["result"]


def _cause_of_failure(output: str) -> str:
    """The last error in a Blender's output, all of which goes to the job's log."""
    sys.stderr.write(output)
    return str((re.findall(r"^\w*Error: .*", output, re.MULTILINE) or ["it stopped early"])[-1])
