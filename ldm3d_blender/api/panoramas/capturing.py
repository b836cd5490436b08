"""The task that makes panoramas of a saved Blender scene."""

from pathlib import Path

from ...errors import UserError
from ...jobs.requests.capturing import CaptureScene, Shoot
from ...jobs.runner import Steps
from ...settings import MachineSettings
from ...settings.capturing import CaptureSettings, check_spot
from .destinations import destination

MOST_STOPS = 64


def capture(
    machine: MachineSettings, shoot: Shoot, settings: CaptureSettings, output: Path | None = None
) -> Steps[list[Path]]:
    """One folder for each of the shoot's spots. `output` is for a single one."""
    # Imported here: bpy takes a second to load.
    from ...scene.export.photographer import blender_command

    check_spot(*(value for point in shoot.points for value in point))
    if (count := len(shoot.titles)) > MOST_STOPS:
        raise UserError(f"A capture cannot have {count} stops.", f"Choose at most {MOST_STOPS}.")
    if output and count > 1:
        raise UserError(
            f"A panorama folder cannot hold {count} stops.", "Write a .glb or a .blend, or give one spot."
        )
    outputs = [destination(machine, title, output) for title in shoot.titles]
    yield CaptureScene(shoot, settings, blender_command(), [str(each.absolute()) for each in outputs])
    return outputs
