"""Drawing a world from another spot, and taking in what the model has painted there."""

from dataclasses import replace

import numpy as np
from PIL import Image

from ..jobs.requests.viewpoints import DRAWN, MASK, DrawViewpoint, FinishViewpoint
from ..panorama import store
from ..panorama.mesh.world_mesh import WorldMesh
from ..panorama.reading import openimageio
from ..panorama.repairs.light import follow_color
from ..panorama.rgbd import VIEWPOINT_TITLE, Origin
from ..panorama.shape.distances import Shape
from ..panorama.sphere import latitudes
from ..panorama.viewpoint.exact import exact_panorama, metres_of
from ..panorama.viewpoint.scenery import Scenery
from ..panorama.viewpoint.standing import ground_at
from ..panorama.viewpoint.view import View, draw, patched
from .reporter import JobReporter

_VIEW = "view.npz"


def perform(request: DrawViewpoint | FinishViewpoint, reporter: JobReporter) -> dict[str, str]:
    if isinstance(request, DrawViewpoint):
        return {"wanting": str(_draw(request, reporter))}
    _finish(request, reporter)
    return {}


def _draw(request: DrawViewpoint, reporter: JobReporter) -> float:
    reporter.progress("Finding the floor")
    mesh = WorldMesh.load(request.mesh)
    height = store.read_record(request.source).height
    scenery = Scenery(mesh, height)
    spot = [request.right, request.ahead, ground_at(scenery, request.right, request.ahead)]
    reporter.progress("Drawing the new view")
    view = draw(scenery, scenery.eye + spot, height)
    reporter.check_cancelled()
    source = store.load(request.source)
    origin = Origin(
        "viewpoint", VIEWPOINT_TITLE, source.origin.place_prompt, {"spot": spot}, parent=request.source.name
    )
    shape = Shape(view.distance, mesh.eye_height, far=mesh.far)
    color = patched(view.warped(source.color), view.fill, view.is_fill)
    drawn, stored = exact_panorama(color, shape, origin)
    store.save(drawn, request.draft / DRAWN, stored)
    view.save(request.draft / _VIEW)
    Image.fromarray(view.is_wanting).save(request.draft / MASK)
    return float(np.average(view.is_wanting.mean(axis=1), weights=np.cos(latitudes(len(view.distance)))))


def _finish(request: FinishViewpoint, reporter: JobReporter) -> None:
    reporter.progress("Joining the new to the old")
    view, made = View.load(request.draft / _VIEW), store.load(request.draft / DRAWN)
    stored = store.load_shape(request.draft / DRAWN)
    assert stored
    if request.painted:
        painted = store.load(request.painted)
        how, origin = painted.origin, made.origin
        origin = replace(
            origin, settings=how.settings | origin.settings, model=how.model, revision=how.revision
        )
        distance = view.with_new_depth(metres_of(painted), stored.shape.eye_height)
        color = patched(made.color, painted.color, view.is_wanting)
        made, stored = exact_panorama(color, replace(stored.shape, distance=distance), origin)
    if (exr := request.source / store.EXR).is_file():
        light = view.warped(openimageio.read(exr).channels.astype(np.float32))
        follow_color(light, view.warped(store.load(request.source).color), made.color)
        made = replace(made, exr=openimageio.write_exr(light, request.draft / store.EXR))
    reporter.progress("Saving")
    store.save(made, request.output, stored)
