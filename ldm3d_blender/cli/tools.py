"""The commands that make no panorama: doctor, setup, history and view."""

import os
import sys
from argparse import Namespace

from ..api import preview, setup
from ..catalog import MODELS
from ..errors import UserError
from ..jobs.protocol import Notice
from ..jobs.runner import Steps, chosen_python
from ..panorama import library, store
from ..progress import size_text
from ..runtime import venv
from ..settings import MachineSettings, PreviewSettings, expanded
from ..viewer.page import write_web_folder
from .flags import read


def doctor(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    facts = {"Data folder": str(machine.data_path), "Runtime": chosen_python(machine) or _runtime(machine)}
    _print(facts | {model.title: _model_state(machine, name) for name, model in MODELS.items()})
    if arguments.verify or not setup.missing(machine):
        _print((yield from setup.describe_device(machine)))
    if arguments.verify:
        _print((yield from setup.verify(machine, arguments.model)))


def set_up(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    yield from setup.set_up(machine, *(arguments.download or ["pano"]))
    yield Notice("Ready.")


def history(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    try:
        folders = library.folders(machine.data_path)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.", "Check --data-folder.") from error
    for folder in folders:
        try:
            record = store.read_record(folder)
        except UserError:
            print(f"{folder}\tdamaged")
            continue
        origin, size = record.origin, f"{record.width}x{record.height}"
        title = " ".join((origin.prompt or origin.title).split())
        print(folder, origin.operation, size, origin.settings.get("seed", ""), title, sep="\t", flush=True)
    yield Notice(f"{len(folders)} in {library.location(machine.data_path)}")


def view(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if arguments.web_folder:
        write_web_folder(arguments.world, arguments.web_folder)
        yield Notice(f"Wrote {arguments.web_folder}")
    else:
        yield from preview.serve(machine, arguments.world, read(PreviewSettings, arguments))


def _runtime(machine: MachineSettings) -> str:
    state = venv.state(machine.data_path)
    return str(venv.python(machine.data_path)) if state == "ready" else f"{state}; run the setup command"


def _model_state(machine: MachineSettings, name: str) -> str:
    model = MODELS[name]
    if folder := machine.model_folder(name):
        return f"from {folder}" + ("" if os.access(expanded(folder), os.R_OK) else ", which is not there")
    if model.is_downloaded(machine.data_path):
        return f"downloaded to {model.folder(machine.data_path)}"
    return f"not downloaded ({size_text(model.download_bytes)}, {model.licence})"


def _print(facts: dict[str, str]) -> None:
    for label, text in facts.items():
        print(f"{label + ':':<25}{text}")
    sys.stdout.flush()
