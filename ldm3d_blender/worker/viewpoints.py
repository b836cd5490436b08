"""Drawing a world from another spot, and taking in what the model has painted there.

Both steps use the folder `draft`, whose subfolder `drawn` is the panorama before any inpainting.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..imaging.arrays import Mask
from ..jobs.requests import ResultFolder
from ..panorama import store
from ..panorama.corrections.description import Corrections
from ..panorama.mesh.layered.build import layered_mesh
from ..panorama.reading import openimageio
from ..panorama.repairs.light import follow_color
from ..panorama.rgbd import VIEWPOINT_TITLE, Facts, Origin
from ..panorama.shape.distances import Shape
from ..panorama.source import Source
from ..panorama.sphere import latitudes
from ..panorama.viewpoint.exact import exact_panorama, metres_of
from ..panorama.viewpoint.raycast_mesh import RaycastMesh
from ..panorama.viewpoint.standing import ground_at
from ..panorama.viewpoint.view import View, draw, patched
from ..settings import MeshSettings
from .reporter import JobReporter
from .results import save_result

_DRAWN, _VIEW = "drawn", "view.npz"


def draw_view(
    reporter: JobReporter,
    folder: Path,
    corrections: Corrections,
    settings: MeshSettings,
    spot: tuple[float, float],
    draft: Path,
) -> tuple[Path, Mask, float]:
    """`spot` is in metres right and ahead from under the eye.

    Returns the drawn panorama's folder, where it is to be inpainted, and that region's share of the view.
    """
    reporter.progress("Building the mesh")
    source = Source(folder, corrections, reporter=reporter)
    mesh = layered_mesh(
        source.rgbd.color, source.shape, settings, reporter, source.rgbd.hidden, source.rgbd.objects
    )
    reporter.progress("Finding the floor")
    height, was = len(source.rgbd.color), source.rgbd.facts
    world = RaycastMesh(mesh, height)
    offset = *spot, ground_at(world, *spot)
    reporter.progress("Drawing the new view")
    view = draw(world, world.eye + offset, source.rgbd)
    reporter.check_cancelled()
    origin = Origin("viewpoint", VIEWPOINT_TITLE, was.prompt, parent=folder.name)
    facts = Facts(was.prompt, was.has_depth, upscaler=was.upscaler, offset=offset)
    shape = Shape(view.distance, mesh.eye_height, far=mesh.far)
    color = patched(view.warped(source.rgbd.color), view.fill, view.is_fill)
    drawn, stored = exact_panorama(color, shape, origin, facts)
    store.save(drawn, draft / _DRAWN, stored)
    view.save(draft / _VIEW)
    share = np.average(view.inpaint_mask.mean(axis=1), weights=np.cos(latitudes(len(view.distance))))
    return draft / _DRAWN, view.inpaint_mask, float(share)


def finish_view(
    reporter: JobReporter, source: Path, draft: Path, inpainted: Path | None, output: ResultFolder
) -> None:
    reporter.progress("Joining the new to the old")
    view, made = View.load(draft / _VIEW), store.load(draft / _DRAWN)
    stored = store.load_shape(draft / _DRAWN)
    assert stored
    if inpainted:
        painted = store.load(inpainted)
        how = painted.origin
        origin = replace(made.origin, settings=how.settings, model=how.model, revision=how.revision)
        distance = view.with_new_depth(metres_of(painted), stored.shape.eye_height)
        color = patched(made.color, painted.color, view.inpaint_mask)
        made, stored = exact_panorama(color, replace(stored.shape, distance=distance), origin, made.facts)
    if (exr := source / store.EXR).is_file():
        light = view.warped(openimageio.read(exr).channels.astype(np.float32))
        follow_color(light, view.warped(store.load(source).color), made.color)
        made = replace(made, exr=openimageio.write_exr(light, draft / store.EXR))
    save_result(made, output, reporter, stored)
