"""Being a second Blender: one that a worker starts to call one function, and whose data that may alter."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy

from ...errors import UserError, write_error

_ROOT = __name__.removesuffix("scene.blender.second")


def command() -> list[str]:
    """Starts another Blender like this one, which runs the Python code that follows."""
    if binary := bpy.app.binary_path:
        return [binary, "--background", "--factory-startup", "--python-exit-code", "1", "--python-expr"]
    return [sys.executable, "-c"]


def name_of(function: Callable[..., Any]) -> str:
    """As `serve` takes it."""
    return f"{function.__module__.removeprefix(_ROOT)}.{function.__name__}"


def serve(function: str, order: str) -> None:
    """Call `function` with the JSON arguments in the file `order`, answer beside that, and quit."""
    module, _, name = function.rpartition(".")
    path = Path(order)
    try:
        answer = {"result": getattr(import_module(_ROOT + module), name)(**json.loads(path.read_bytes()))}
    except (UserError, OSError) as error:
        advice = error if isinstance(error, UserError) else write_error(error, error.filename or path)
        answer = {"refusal": [advice.message, advice.remedy]}
    path.with_name("answer.json").write_text(json.dumps(answer), encoding="ascii")
    # Freeing a large scene takes seconds, and bpy can hang or crash as it quits.
    shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    os._exit(0)


def say(doing: str, done: float = 0, total: float = 0) -> None:
    """Shown as progress. An error says what this Blender was `doing` last, so name the object."""
    print(f"\ndoing {json.dumps([doing, done, total])}", flush=True)
