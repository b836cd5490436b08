"""Giving a panorama its depth, its shape and its mesh."""

import json
import shutil
from dataclasses import asdict, replace
from typing import assert_never

from PIL import Image

from ..jobs.requests.building import BuildMesh, EstimateDepth, FitRoom, SolveShape
from ..panorama import store
from ..panorama.corrections.applying import corrected
from ..panorama.corrections.description import Corrections
from ..panorama.corrections.room_plan import room_plan
from ..panorama.mesh.layered.build import layered_mesh
from ..panorama.mesh.uv_sphere import uv_sphere
from ..panorama.shape.depth_view import depth_picture
from ..panorama.shape.updating import solved, up_to_date
from .reporter import JobReporter
from .results import SOLVING, save_edit

DEPTH_VIEW_WIDTH = 512


def perform(
    request: BuildMesh | FitRoom | SolveShape | EstimateDepth, reporter: JobReporter
) -> dict[str, str]:
    match request:
        case BuildMesh():
            _build_mesh(request, reporter)
        case FitRoom():
            reporter.progress("Finding the walls")
            stored = up_to_date(store.load_shape(request.source), store.load(request.source))
            return {"plan": json.dumps(asdict(room_plan(stored.shape)))}
        case SolveShape():
            reporter.progress(SOLVING)
            stored = solved(store.load(request.source), request.settings.place)
            request.shape_output.write_bytes(stored.to_png())
        case EstimateDepth():
            _estimate_depth(request, reporter)
        case _:
            assert_never(request)
    return {}


def _build_mesh(request: BuildMesh, reporter: JobReporter) -> None:
    reporter.progress("Measuring the place")
    rgbd = store.load(request.source)
    before = None if request.solve else store.load_shape(request.source)
    stored = solved(rgbd, request.solve.place) if request.solve else up_to_date(before, rgbd)
    if stored is before:
        shutil.copyfile(request.source / store.SHAPE, request.shape_output)
    else:
        request.shape_output.write_bytes(stored.to_png())
    shape = corrected(stored.shape, Corrections.load(request.corrections), reporter)
    reporter.progress("Building the mesh")
    if request.settings.mesh == "layered":
        mesh = layered_mesh(rgbd.color, shape, request.settings, reporter)
    else:
        mesh = uv_sphere(shape, request.settings.triangles)
    mesh.save(request.mesh_output)
    Image.fromarray(depth_picture(shape, DEPTH_VIEW_WIDTH)).save(request.depth_view_output)


def _estimate_depth(request: EstimateDepth, reporter: JobReporter) -> None:
    reporter.progress("Starting the engine")
    from ..engine.pipelines.depth_estimation import estimate_depth

    source = store.load(request.source)
    made = estimate_depth(source, request.settings, request.machine, reporter)
    if source.meaning.kind == "estimated":
        # LDM3D's own depth was drawn together with the colour, so the solve weighs both.
        made = replace(source, origin=made.origin, second_depth=made.depth)
    save_edit(request, made, reporter)
