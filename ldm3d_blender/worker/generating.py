"""Drawing a panorama from a prompt."""

from concurrent.futures import ThreadPoolExecutor

from ..edits import UPSCALE
from ..engine.models import devices
from ..engine.models.warm import warm_models
from ..engine.pipelines import text_to_panorama
from ..errors import UserError
from ..jobs.requests import ResultFolder
from ..panorama.rgbd import Rgbd
from ..panorama.shape.updating import solved
from ..panorama.source import Unsaved
from ..progress import SILENT
from ..settings import GenerateSettings, MachineSettings, UpscaleSettings
from .editing import save_edited
from .reporter import JobReporter
from .results import save_result
from .upscaling import upscale_panorama


def generate(
    reporter: JobReporter,
    machine: MachineSettings,
    settings: GenerateSettings,
    output: ResultFolder,
    scale: int = 1,
    large_output: ResultFolder | None = None,
) -> bool:
    """Returns whether it also wrote `large_output`, `scale` times as large, with the Fast upscaler.

    A GPU does so while the CPU solves the shape. A CPU would gain nothing, and keep the small one waiting.
    """
    made = text_to_panorama.generate(settings, warm_models(machine), reporter)
    if large_output and devices.choose(machine).kind != "cpu":
        return save_at_both_sizes(made, output, scale, large_output, machine, reporter)
    save_result(made, output, reporter)
    return False


def save_at_both_sizes(
    made: Rgbd,
    output: ResultFolder,
    scale: int,
    large_output: ResultFolder,
    machine: MachineSettings,
    reporter: JobReporter,
) -> bool:
    """The small one is saved whatever becomes of the large. Returns False if the upscaler fails."""
    with ThreadPoolExecutor(2) as pool:
        source = Unsaved(output.path, made=made, solving=pool.submit(solved, made))
        saving = pool.submit(save_result, made, output, SILENT, source.solving)
        try:
            drawn = upscale_panorama(source, UpscaleSettings(upscaler="fast", scale=scale), machine, reporter)
        except UserError:
            # The task then upscales in a job of its own, which tells the user what is wrong.
            drawn = None
        if drawn:
            save_edited(source, drawn, UPSCALE, large_output, reporter)
        saving.result()
    return drawn is not None
