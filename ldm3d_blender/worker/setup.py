"""Installing the runtime, downloading models, and checking the device."""

from pathlib import Path
from typing import TYPE_CHECKING, assert_never

from ..catalog import MODELS
from ..errors import UserError
from ..files import delete_folder
from ..jobs.requests.setup import DescribeDevice, Download, InstallRuntime, RemoveDownloads, Verify
from ..runtime import venv
from .reporter import JobReporter
from .warm_engine import models_for

if TYPE_CHECKING:
    from ..engine.models.cache import ModelCache


def perform(
    request: InstallRuntime | RemoveDownloads | Download | DescribeDevice | Verify, reporter: JobReporter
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
            from ..engine.models.hub import fetch

            fetch(MODELS[name], machine, reporter)
        case DescribeDevice(machine):
            reporter.progress("Starting the engine")
            from ..engine.models import devices

            return devices.describe(machine)
        case Verify():
            return _verify(request, models_for(request, reporter), reporter)
        case _:
            assert_never(request)
    return {}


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
