"""A text about this computer and what went wrong, fit to paste into a public bug report."""

import os
import platform
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ..catalog import MODELS
from ..jobs.runner import chosen_python
from ..runtime import cards, venv
from ..runtime.device_record import DeviceRecord
from ..settings import MachineSettings

# Only whether they are set is told: a proxy's address may hold a password.
_VARIABLES = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|HF_\w+|LDM3D_\w+|HSA_\w+|CUDA_VISIBLE_DEVICES"
)
# Names may hold spaces and stops, so a path is taken to run to the end of the clause with the last slash.
_PATHS = re.compile(
    r"(?<![\w/\\])(?:\w+:|~|\.{1,2})?[/\\](?=\S)(?:.*[/\\])?.*?(?=[.:;,]\s|\.?$)", re.MULTILINE
)
_QUOTED = re.compile(r"""“.*”|".*"|(?<!\w)'.*'(?!\w)""")


def bug_report(
    machine: MachineSettings,
    host: Mapping[str, str] | None = None,
    errors: Iterable[str] = (),
    prompts: Iterable[str] = (),
) -> str:
    """`host` describes the calling program. `errors` lose their paths, quotations, names and `prompts`."""
    record = DeviceRecord.read(machine.data_path)
    facts = {"LDM3D": _version(), **(host or {}), "Python": platform.python_version()}
    facts |= record.system | {
        "System": f"{platform.system()} {platform.release()} {platform.machine()}",
        "Cards": cards.summary() or "none found",
        "Runtime": "a chosen Python" if chosen_python(machine) else venv.state(machine.data_path),
        "Device setting": machine.device,
        "Device used": record.chosen or "none yet",
        "Online": "no" if machine.offline else "yes",
        "Variables set": ", ".join(sorted(filter(_VARIABLES.fullmatch, {*map(str.upper, os.environ)}))),
    }
    for name, model in MODELS.items():
        is_there = "downloaded" if model.is_downloaded(machine.data_path) else "not downloaded"
        facts[model.title] = "own copy" if machine.model_folder(name) else is_there
    private = [*prompts, Path.home().name, platform.node(), *map(os.environ.get, ("USER", "USERNAME"))]
    told = [*record.verdicts().items(), *(("Error", error) for error in errors)]
    lines = [*facts.items(), *((label, _redacted(text, filter(None, private))) for label, text in told)]
    return "".join(f"{label}: {text}\n" for label, text in lines if text)


def _redacted(text: str, private: Iterable[str]) -> str:
    for phrase in sorted(private, key=len, reverse=True):
        # With anything between the words, as in a file named after a prompt.
        if words := re.findall(r"[^\W_]+", phrase):
            text = re.sub(r"(?i)(?<![^\W_])" + r"[\W_]+".join(words) + r"(?![^\W_])", "…", text)
    return _QUOTED.sub("“…”", _PATHS.sub("<path>", text))


def _version() -> str:
    with suppress(OSError):
        manifest = Path(__file__).parents[1] / "blender_manifest.toml"
        return str(tomllib.loads(manifest.read_text("utf-8"))["version"])
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("ldm3d-blender")
    return "from source"
