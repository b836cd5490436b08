"""Installing the runtime, downloading models, and checking the device."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, assert_never

from ..catalog import HUB_MODELS, MODELS, PANO
from ..errors import UserError
from ..files import delete_folder
from ..jobs.requests.setup import DescribeDevice, Download, InstallRuntime, Preload, RemoveDownloads, Verify
from ..runtime import venv
from ..runtime.device_record import DeviceRecord
from ..settings import SamplingSettings
from .reporter import JobReporter
from .warm_engine import models_for

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache


def perform(
    request: InstallRuntime | RemoveDownloads | Download | DescribeDevice | Preload | Verify,
    reporter: JobReporter,
) -> dict[str, str]:
    match request:
        case InstallRuntime(machine):
            wheels = Path(machine.wheels) if machine.wheels else None
            venv.install(machine.data_path, reporter, wheels, machine.offline)
        case RemoveDownloads(machine, models_too):
            reporter.progress("Removing")
            venv.remove(machine.data_path)
            for model in MODELS.values() if models_too else ():
                delete_folder(model.folder(machine.data_path))
        case Download(machine, name):
            from ..engine.models import fast_upscaler, hub

            if name in HUB_MODELS:
                hub.fetch(HUB_MODELS[name], machine, reporter)
            else:
                fast_upscaler.fetch(machine, reporter)
        case DescribeDevice(machine, afresh):
            reporter.progress("Starting the engine")
            from ..engine.models import devices

            if afresh:
                DeviceRecord.read(machine.data_path).forget()
            return devices.describe(machine, reporter)
        case Preload():
            _preload(request, reporter)
        case Verify():
            return _verify(request, models_for(request, reporter), reporter)
        case _:
            assert_never(request)
    return {}


def _preload(request: Preload, reporter: JobReporter) -> None:
    models = models_for(replace(request, machine=replace(request.machine, offline=True)), reporter)
    # The pipeline's imports are part of the wait.
    from ..engine.pipelines import text_to_panorama  # noqa: F401

    models.run(PANO, SamplingSettings(), reporter, lambda model: None)


def _verify(request: Verify, models: "ModelCache", reporter: JobReporter) -> dict[str, str]:
    from ..engine.pipelines.verify import verify

    verdict = verify(models, reporter, request.model)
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
