"""The task that makes the panorama seen from another spot on a world's floor."""

import math
from pathlib import Path

from ...errors import UserError
from ...files import scratch_folder
from ...jobs.protocol import Notice
from ...jobs.requests import Region
from ...jobs.requests.building import BuildMesh
from ...jobs.requests.viewpoints import DRAWN, MASK, DrawViewpoint, FinishViewpoint
from ...jobs.runner import Steps
from ...panorama import store
from ...panorama.corrections.description import Corrections
from ...panorama.rgbd import VIEWPOINT_TITLE
from ...settings import MachineSettings, MeshSettings, RepaintSettings
from ...settings.capturing import check_spot
from ...settings.viewpoints import ViewpointSettings
from ..setup import missing
from .destinations import destination
from .generating import repaint

# Metres. A spot any nearer is where the visitor stands already.
LEAST_MOVE = 0.2
_ANY_PLACE = "a place"


def viewpoint(
    machine: MachineSettings,
    source: Path,
    spot: tuple[float, float],
    settings: ViewpointSettings,
    output: Path | None = None,
    corrections: Corrections | None = None,
    live_preview: bool = False,
) -> Steps[Path]:
    """`spot` is in metres to the right of the eye and ahead of it. The model is used only if it is here."""
    check_spot(*spot)
    if (move := math.hypot(*spot)) < LEAST_MOVE:
        raise UserError(
            "That spot is where the world's eye is already.",
            "Choose another. In Blender, Shift+right-click the floor to put the 3D cursor there.",
        )
    prompt = settings.prompt.strip() or store.read_panorama_record(source).origin.prompt or _ANY_PLACE
    output = destination(machine, VIEWPOINT_TITLE, output)
    with scratch_folder() as draft:
        mesh, guides = draft / "mesh.npz", draft / "corrections.npz"
        (corrections or Corrections()).save(guides)
        yield BuildMesh(source, _mesh_for(move), mesh, draft / store.SHAPE, draft / "depth view.png", guides)
        wanting = float((yield DrawViewpoint(source, mesh, *spot, draft))["wanting"])
        painted, lacks_model = None, bool(missing(machine, "pano")) and not settings.model
        if wanting and settings.inpaint and not lacks_model:
            # With no feather, what is kept is not blended with the model's version of it.
            how = RepaintSettings.from_values(settings.values() | {"prompt": prompt, "feather": 0})
            region = Region(draft / MASK)
            painted = yield from repaint(machine, draft / DRAWN, how, region, draft / "painted", live_preview)
        yield FinishViewpoint(source, draft, painted, output)
    share = f"{1 - wanting:.0%} of the new view was seen well"
    if painted or not wanting:
        yield Notice(f"{share}, and the rest is inpainted." if painted else f"{share}.")
    else:
        remedy = " With LDM3D-pano set up, it would be inpainted." * lacks_model
        yield Notice(
            f"No model was used. {share}; the rest is stretched, or shows the layered mesh's fill.{remedy}"
        )
    return output


def _mesh_for(move: float) -> MeshSettings:
    bounds = dict(MeshSettings.options())["head_travel"].bounds
    assert bounds
    return MeshSettings("layered", head_travel=min(move, bounds[1]))
