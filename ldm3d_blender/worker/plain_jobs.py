"""The requests that need no torch."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from ..catalog import MODELS
from ..files import delete_folder
from ..jobs import requests
from ..jobs.protocol import Listening
from ..panorama import store
from ..panorama.mesh.layered.build import layered_mesh
from ..panorama.mesh.uv_sphere import uv_sphere
from ..panorama.reading.decoding import Source
from ..panorama.reading.readers import read_pair, read_panorama
from ..panorama.shape.depth_view import depth_picture
from ..panorama.shape.solve import solve_shape
from ..runtime import venv
from .reporter import JobReporter

DEPTH_VIEW_WIDTH = 512


def perform(request: requests.Request, reporter: JobReporter) -> dict[str, str]:
    match request:
        case requests.Import():
            return _import(request, reporter)
        case requests.BuildMesh():
            _build_mesh(request, reporter)
        case requests.InstallRuntime(machine):
            wheels = Path(machine.wheels) if machine.wheels else None
            venv.install(machine.data_path, reporter, wheels, machine.offline)
        case requests.RemoveDownloads(machine, models_too):
            reporter.progress("Removing")
            venv.remove(machine.data_path)
            for model in MODELS.values() if models_too else ():
                delete_folder(model.folder(machine.data_path))
        case requests.Serve():
            _serve(request, reporter)
        case requests.ForwardOverUsb(port):
            from ..viewer.adb import forward

            forward(port)
    return {}


def _import(request: requests.Import, reporter: JobReporter) -> dict[str, str]:
    reporter.progress("Reading the pictures")
    color = Source(request.color.path, request.color.pixels)
    depth = Source(request.depth.path, request.depth.pixels) if request.depth else None
    reading = (read_pair if request.allow_flat else read_panorama)(color, depth, request.settings)
    reporter.progress("Saving")
    files = filter(None, (request.color, request.depth))
    exr = next((each.exr for each in files if each.path == reading.color_file), None)
    store.save(replace(reading.rgbd, exr=exr), request.output)
    return {"summary": reading.summary}


def _build_mesh(request: requests.BuildMesh, reporter: JobReporter) -> None:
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


def _serve(request: requests.Serve, reporter: JobReporter) -> None:
    # Imported here to keep the certificate library out of every other job's start-up.
    from ..viewer.qr import write_qr
    from ..viewer.server import PreviewServer

    with PreviewServer(request.export, request.settings, request.certificate_folder) as server:
        write_qr(server.url, request.qr_output)
        reporter.job.append(Listening(server.url, server.usb_url, server.port, request.qr_output))
        server.serve(reporter)
