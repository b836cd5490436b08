"""The task that makes the panorama seen from another spot on a world's floor."""

import math
from pathlib import Path

from ...errors import UserError
from ...files import scratch_folder
from ...jobs import work
from ...jobs.protocol import Notice
from ...jobs.requests import Region, call
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.corrections.description import UNCORRECTED, Corrections
from ...panorama.rgbd import VIEWPOINT_TITLE
from ...settings import MachineSettings, MeshSettings, RepaintSettings
from ...settings.capturing import check_spot
from ...settings.viewpoints import ViewpointSettings
from .destinations import destination
from .editing import can_inpaint, repaint

# Metres. A spot any nearer is where the visitor stands already.
LEAST_MOVE = 0.2
_ANY_PLACE = "a place"


def viewpoint(
    machine: MachineSettings,
    source: Path,
    spot: tuple[float, float],
    settings: ViewpointSettings,
    output: Path | None = None,
    corrections: Corrections = UNCORRECTED,
) -> Steps[Path]:
    """`spot` is in metres to the right of the eye and ahead of it. The model is used only if it is here."""
    check_spot(*spot)
    if (move := math.hypot(*spot)) < LEAST_MOVE:
        raise UserError(
            "That spot is where the world's eye is already.",
            "Choose another. In Blender, Shift+right-click the floor to put the 3D cursor there.",
        )
    prompt = settings.prompt.strip() or store.read_panorama_record(source).facts.prompt or _ANY_PLACE
    folder, painted = destination(machine, VIEWPOINT_TITLE, output), None
    with scratch_folder() as draft:
        drawn, mask, unseen = yield from call(
            work.viewpoints.draw_view, source, corrections, _mesh_for(move), spot, draft
        )
        if unseen and can_inpaint(machine, settings):
            # With no feather, what is kept is not blended with the model's version of it.
            how = RepaintSettings.from_values(settings.values() | {"prompt": prompt, "feather": 0})
            painted = yield from repaint(machine, drawn, how, Region(mask.astype("f4")), draft / "painted")
        yield from call(work.viewpoints.finish_view, source, draft, painted, folder)
    share = f"{1 - unseen:.0%} of the new view was seen well"
    if painted or not unseen:
        yield Notice(f"{share}, and the rest is inpainted." if painted else f"{share}.")
    else:
        remedy = " With LDM3D-pano set up, it would be inpainted." * settings.inpaint
        yield Notice(
            f"No model was used. {share}; the rest is stretched, or shows the layered mesh's fill.{remedy}"
        )
    return folder.path


def _mesh_for(move: float) -> MeshSettings:
    bounds = dict(MeshSettings.options())["head_travel"].bounds
    assert bounds
    return MeshSettings("layered", head_travel=min(move, bounds[1]))
