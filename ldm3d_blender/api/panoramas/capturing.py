"""The task that makes panoramas of a saved Blender scene, as it looks or with the look of a prompt."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import UserError
from ...files import scratch_folder
from ...jobs import work
from ...jobs.requests import ResultFolder, call
from ...jobs.runner import Steps
from ...settings import MachineSettings
from ...settings.capturing import CaptureSettings, SceneRemixSettings, Shoot, check_spot
from .destinations import destination
from .editing import remix

MOST_STOPS = 64
# For a render that is only the start of a remix. No depth is finer, and the model sees less still.
_SKETCH_WIDTH, _SKETCH_SAMPLES = 2048, 4


@dataclass(frozen=True)
class Captured:
    """A panorama folder for each spot. `remarks` are for the user. `kept` includes children."""

    folders: list[Path]
    remarks: list[str]
    kept: list[str]


def capture(
    machine: MachineSettings,
    shoot: Shoot,
    settings: CaptureSettings,
    restyle: SceneRemixSettings | None = None,
    output: Path | None = None,
) -> Steps[Captured]:
    """With `restyle`, each capture is remixed with Keep Shape. `output` is for a single spot."""
    check_spot(*(value for point in shoot.points for value in point))
    if (count := len(shoot.titles)) > MOST_STOPS:
        raise UserError(f"A capture cannot have {count} stops.", f"Choose at most {MOST_STOPS}.")
    if output and count > 1:
        raise UserError(
            f"A panorama folder cannot hold {count} stops.", "Write a .glb or a .blend, or give one spot."
        )
    outputs = [destination(machine, restyle.prompt if restyle else title, output) for title in shoot.titles]
    if restyle is None:
        return (yield from _render(shoot, settings, outputs))
    # One seed, so that the stops of a tour are alike.
    restyle = restyle.with_seed()
    rough = replace(
        settings,
        width=min(settings.width, _SKETCH_WIDTH),
        samples=min(settings.samples or _SKETCH_SAMPLES, _SKETCH_SAMPLES),
        head_travel=0,
    )
    with scratch_folder() as scratch:
        sketches = yield from _render(
            replace(shoot, is_sketch=True),
            rough,
            [destination(machine, "", scratch / f"capture-{n}") for n in range(count)],
        )
        for sketch, folder in zip(sketches.folders, outputs, strict=True):
            yield from remix(machine, sketch, restyle, folder.path)
    return Captured(
        [each.path for each in outputs], [f"Seed {restyle.seed}.", *sketches.remarks], sketches.kept
    )


def _render(shoot: Shoot, settings: CaptureSettings, outputs: list[ResultFolder]) -> Steps[Captured]:
    # Imported here: bpy takes a second to load.
    from ...scene.blender import second

    remarks, kept = yield from call(work.capturing.capture, shoot, settings, second.command(), outputs)
    return Captured([each.path for each in outputs], remarks, kept)
