"""Drawing a panorama from a prompt."""

from ..engine.models.warm import warm_models
from ..engine.pipelines import text_to_panorama
from ..jobs.requests import ResultFolder
from ..settings import GenerateSettings, MachineSettings
from .reporter import JobReporter
from .results import save_result


def generate(
    reporter: JobReporter, machine: MachineSettings, settings: GenerateSettings, output: ResultFolder
) -> None:
    save_result(text_to_panorama.generate(settings, warm_models(machine), reporter), output, reporter)
