"""Giving a panorama its depth, its shape and its mesh."""

from typing import TYPE_CHECKING, assert_never

from PIL import Image

from ..jobs.requests.building import BuildMesh, EstimateDepth
from ..panorama import store
from ..panorama.mesh.layered.build import layered_mesh
from ..panorama.mesh.uv_sphere import uv_sphere
from ..panorama.shape.depth_view import depth_picture
from ..panorama.shape.solve import solve_shape
from .reporter import JobReporter
from .results import save_edit

if TYPE_CHECKING:
    pass

DEPTH_VIEW_WIDTH = 512


def perform(request: BuildMesh | EstimateDepth, reporter: JobReporter) -> dict[str, str]:
    match request:
        case BuildMesh():
            _build_mesh(request, reporter)
        case EstimateDepth():
            reporter.progress("Starting the engine")
            from ..engine.pipelines.depth_estimation import estimate_depth

            made = estimate_depth(store.load(request.source), request.settings, request.machine, reporter)
            save_edit(request, made, reporter)
        case _:
            assert_never(request)
    return {}


def _build_mesh(request: BuildMesh, reporter: JobReporter) -> None:
    reporter.progress("Measuring the place")
    rgbd = store.load(request.source)
    distances = solve_shape(rgbd)
    reporter.progress("Building the mesh")
    if request.settings.mesh == "layered":
        mesh = layered_mesh(rgbd.color, distances, request.settings, reporter)
    else:
        mesh = uv_sphere(distances, request.settings.triangles)
    mesh.save(request.mesh_output)
    Image.fromarray(depth_picture(distances, DEPTH_VIEW_WIDTH)).save(request.depth_view_output)
