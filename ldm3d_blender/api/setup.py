"""What is missing before a model can run, and getting it."""

from contextlib import suppress
from dataclasses import dataclass

from ..catalog import MODELS, OPTIONAL_MODELS, Published
from ..errors import UserError
from ..jobs.protocol import Notice
from ..jobs.requests.setup import DescribeDevice, Download, InstallRuntime, Preload, RemoveDownloads, Verify
from ..jobs.runner import Steps, chosen_python
from ..runtime import venv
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


def set_up(machine: MachineSettings, *models: str) -> Steps[None]:
    """Install or repair the runtime and download the models, skipping what is there."""
    lacking = missing(machine, *models)
    if lacking.runtime:
        yield InstallRuntime(machine)
    for name in lacking.models:
        try:
            yield Download(machine, name)
        except UserError as error:
            if name not in OPTIONAL_MODELS:
                raise
            yield Notice(f"{error} Until then, worlds are made at 1K.")


def preload(machine: MachineSettings) -> Steps[None]:
    """Load the model that generates ahead of time. Downloads nothing, and leaves any error to Generate."""
    if not missing(machine, "pano"):
        with suppress(UserError):
            yield Preload(machine)


def remove(machine: MachineSettings, models_too: bool) -> Steps[None]:
    """Delete the runtime. Panoramas, and model folders that the user chose, are never touched."""
    yield RemoveDownloads(machine, models_too)


def describe_device(machine: MachineSettings) -> Steps[dict[str, str]]:
    return (yield DescribeDevice(machine))


def verify(machine: MachineSettings, model: str = "") -> Steps[dict[str, str]]:
    """Check the engine against the figures published for Intel/ldm3d-4c; a mismatch is a UserError."""
    return (yield Verify(machine, model))
