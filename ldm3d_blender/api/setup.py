"""What is missing before a model can run, and getting it."""

import sys
from contextlib import suppress
from dataclasses import dataclass, replace

from ..catalog import MODELS, OPTIONAL_MODELS, Published
from ..errors import UserError
from ..jobs import work
from ..jobs.protocol import Notice
from ..jobs.requests import call, call_engine
from ..jobs.runner import Steps, chosen_python
from ..runtime import cards, venv
from ..runtime.device_record import DeviceRecord
from ..settings import MachineSettings


@dataclass(frozen=True)
class Missing:
    """`runtime` is what is wrong with it, if anything. `models` are named as in `catalog.MODELS`.

    An optional model is listed, but does not make this true.
    """

    runtime: venv.State | None
    models: dict[str, Published]

    def __bool__(self) -> bool:
        return bool(self.runtime or self.models.keys() - OPTIONAL_MODELS)

    def needs_network(self, machine: MachineSettings) -> bool:
        """A broken runtime is repaired from its earlier downloads."""
        needs_packages = self.runtime in ("missing", "outdated") and not machine.wheels
        return needs_packages or bool(self.models.keys() - OPTIONAL_MODELS)


def missing(machine: MachineSettings, *models: str) -> Missing:
    """Cheap enough to call while drawing."""
    state = "ready" if chosen_python(machine) else venv.state(machine.data_path)
    absent = {
        name: MODELS[name]
        for name in models
        if not (machine.model_folder(name) or MODELS[name].is_downloaded(machine.data_path))
    }
    return Missing(None if state == "ready" else state, absent)


def lacks_better_build(machine: MachineSettings) -> bool:
    """Whether setting up would replace a working runtime by one that runs the GPU."""
    is_ours_to_choose = not (chosen_python(machine) or machine.wheels or machine.offline)
    return is_ours_to_choose and venv.lacks_better_build(machine.data_path)


def device_note(machine: MachineSettings) -> str:
    """Why the last job did not run at the GPU's full speed, if it did not. Cheap enough for drawing."""
    return DeviceRecord.read(machine.data_path).note


def suited_upscaler(machine: MachineSettings) -> str:
    """LDM3D-SR where it takes seconds or is the only one at hand, and else the Fast one. Cheap to call."""
    absent = missing(machine, "fast", "sr").models
    device = DeviceRecord.read(machine.data_path).chosen if machine.device == "auto" else machine.device
    is_on_gpu = device.partition(" ")[0] not in ("", "cpu")
    return "ldm3d" if "sr" not in absent and (is_on_gpu or "fast" in absent) else "fast"


def prefer_runtime(machine: MachineSettings) -> MachineSettings:
    """The runtime, once it is set up, in place of the caller's own torch, which may not suit the card."""
    has_runtime = machine.python == sys.executable and venv.state(machine.data_path) == "ready"
    return replace(machine, python="") if has_runtime else machine


def set_up(machine: MachineSettings, *models: str) -> Steps[None]:
    """Install or repair the runtime; given models, test the device and download those that are not there."""
    # A driver may have been installed since Blender started.
    cards.detect.cache_clear()
    lacking = missing(machine, *models)
    if lacking.runtime or lacks_better_build(machine):
        yield from call(work.setup.install_runtime, machine)
    if models:
        yield from describe_device(machine)
    for name in lacking.models:
        try:
            yield from call_engine(work.setup.download, machine, name)
        except UserError as error:
            if name not in OPTIONAL_MODELS:
                raise
            yield Notice(f"{error} Until then, {OPTIONAL_MODELS[name]}.")


def preload(machine: MachineSettings) -> Steps[None]:
    """Load the model that generates ahead of time. Downloads nothing, and leaves any error to Generate."""
    if not missing(machine, "pano"):
        with suppress(UserError):
            yield from call_engine(work.setup.preload, machine)


def remove(machine: MachineSettings, models_too: bool) -> Steps[None]:
    """Delete the runtime. Panoramas, and model folders that the user chose, are never touched."""
    yield from call(work.setup.remove_downloads, machine, models_too)


def describe_device(machine: MachineSettings) -> Steps[dict[str, str]]:
    """Runs the self-test afresh. A device that crashes the worker is passed over by the next worker."""
    crashes: set[str] = set()
    while True:
        try:
            return (yield from call_engine(work.setup.describe_device, machine, afresh=not crashes))
        except UserError:
            trial = DeviceRecord.read(machine.data_path).crashed_trial()
            if not trial or trial in crashes:
                raise
            crashes.add(trial)


def verify(machine: MachineSettings, model: str = "") -> Steps[dict[str, str]]:
    """Check the engine against the figures published for Intel/ldm3d-4c; a mismatch is a UserError."""
    return (yield from call_engine(work.setup.verify, machine, model))
