"""Installing the runtime, downloading models, and checking the device."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ..catalog import HUB_MODELS, MODELS, PANO
from ..errors import UserError
from ..files import delete_folder
from ..runtime import venv
from ..runtime.device_record import DeviceRecord
from ..settings import MachineSettings, SamplingSettings
from .reporter import JobReporter


def install_runtime(reporter: JobReporter, machine: MachineSettings) -> None:
    wheels = Path(machine.wheels) if machine.wheels else None
    venv.install(machine.data_path, reporter, wheels, machine.offline)


def remove_downloads(reporter: JobReporter, machine: MachineSettings, models_too: bool) -> None:
    reporter.progress("Removing")
    venv.remove(machine.data_path)
    for model in MODELS.values() if models_too else ():
        delete_folder(model.folder(machine.data_path))


def download(reporter: JobReporter, machine: MachineSettings, name: str) -> None:
    from ..engine.models import fast_upscaler, hub

    if name in HUB_MODELS:
        hub.fetch(HUB_MODELS[name], machine, reporter)
    else:
        fast_upscaler.fetch(machine, reporter)


def describe_device(reporter: JobReporter, machine: MachineSettings, afresh: bool) -> dict[str, str]:
    """Labelled lines for the user. With `afresh`, what the self-test found before is forgotten."""
    from ..engine.models import devices

    if afresh:
        DeviceRecord.read(machine.data_path).forget()
    return devices.describe(machine, reporter)


def preload(reporter: JobReporter, machine: MachineSettings) -> None:
    """Load the model that generates, from what is on this computer."""
    from ..engine.models.warm import warm_models
    from ..engine.pipelines.text_to_panorama import warm_up

    # Its imports are part of the wait.
    from . import generating  # noqa: F401

    warm_models(replace(machine, offline=True)).run(
        PANO, SamplingSettings(), reporter, partial(warm_up, reporter=reporter)
    )


def verify(reporter: JobReporter, machine: MachineSettings, model: str) -> dict[str, str]:
    from ..engine.models.warm import warm_models
    from ..engine.pipelines.verify import verify

    verdict = verify(warm_models(machine), reporter, model)
    facts = {
        name: f"{value:.4f}, published {verdict.expected[name]:.4f}"
        for name, value in verdict.measured.items()
    }
    if not verdict.agrees:
        figures = "; ".join(f"{name} {text}" for name, text in facts.items())
        raise UserError(
            f"{verdict.model} does not give the published figures: {figures}.",
            "Check that these are the weights of Intel/ldm3d-4c. If so, report this with doctor's output.",
        )
    return facts | {"Verified": f"{verdict.model} gives the published figures"}
