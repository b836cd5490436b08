"""setup and doctor."""

import os
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ...api import setup
from ...api.report import bug_report
from ...catalog import DEFAULT_MODELS, MODELS
from ...jobs.protocol import Notice
from ...jobs.runner import Steps, chosen_python
from ...progress import size_text
from ...runtime import builds, cards, venv
from ...settings import MachineSettings
from ...settings.machine import expanded
from ..flags import Command


def _setup_flags(parser: ArgumentParser) -> None:
    text = f"the models to get (default: {' '.join(DEFAULT_MODELS)})"
    parser.add_argument("--download", nargs="+", choices=list(MODELS), help=text)
    text = "install the build of PyTorch for this computer's GPU, and use it from then on"
    parser.add_argument("--runtime", action="store_true", help=text)


def set_up(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if arguments.runtime:
        machine = replace(machine, python="")
    if (setup.missing(machine).runtime == "missing" and not machine.wheels) or setup.lacks_better_build(
        machine
    ):
        yield Notice(f"The runtime is a download of about {size_text(venv.download_bytes())}.")
    yield from setup.set_up(machine, *(arguments.download or DEFAULT_MODELS))
    yield Notice("Ready.")


def _doctor_flags(parser: ArgumentParser) -> None:
    text = "run Intel/ldm3d-4c (a 4.3 GB download) and compare with its published figures"
    parser.add_argument("--verify", action="store_true", help=text)
    parser.add_argument("--model", default="", help="a folder that holds Intel/ldm3d-4c")
    parser.add_argument("--report", action="store_true", help="print a bug report, without paths or names")


def doctor(machine: MachineSettings, arguments: Namespace) -> Steps[None]:
    if arguments.report:
        print(bug_report(machine), end="")
        return
    facts = {"Data folder": str(machine.data_path), "Runtime": chosen_python(machine) or _runtime(machine)}
    facts["Cards"] = cards.summary() or "none found"
    facts["PyTorch build for them"] = builds.wanted()[0]
    _print(facts | {model.title: _model_state(machine, name) for name, model in MODELS.items()})
    if arguments.verify or not setup.missing(machine):
        _print((yield from setup.describe_device(machine)))
    if arguments.verify:
        _print((yield from setup.verify(machine, arguments.model)))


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
        print(f"{label + ':':<30}{text}")
    sys.stdout.flush()


COMMANDS = (
    Command("setup", "Get the runtime and the models ahead of time", set_up, (_setup_flags,)),
    Command("doctor", "Report the runtime, the device and the models", doctor, (_doctor_flags,)),
)
