"""Giving a panorama its shape and its mesh."""

import io
from dataclasses import replace
from pathlib import Path

from PIL import Image

from ..imaging.png import encode_png
from ..panorama import store
from ..panorama.corrections.applying import corrected
from ..panorama.corrections.description import Corrections, RoomPlan
from ..panorama.corrections.room_plan import room_plan, squared
from ..panorama.mesh.layered.build import layered_mesh
from ..panorama.mesh.uv_sphere import uv_sphere
from ..panorama.mesh.world_mesh import BuiltFrom, WorldMesh
from ..panorama.shape.depth_view import depth_picture
from ..panorama.shape.updating import solved
from ..panorama.source import Source
from ..settings.building import MeshSettings, RoomSettings, ShapeSettings
from .reporter import JobReporter
from .results import SOLVING

DEPTH_VIEW_WIDTH = 512


def build_mesh(
    reporter: JobReporter,
    folder: Path,
    settings: MeshSettings,
    corrections: Corrections,
    solve: ShapeSettings | None,
) -> tuple[WorldMesh, BuiltFrom]:
    """From the folder's stored shape, unless it has none or `solve` asks for a new one."""
    reporter.progress("Measuring the place")
    source = Source(folder)
    stored = solved(source.rgbd, solve.place) if solve else source.solved
    is_stored = not solve and stored is source.stored
    shape_file = (folder / store.SHAPE).read_bytes() if is_stored else stored.to_png()
    shape = corrected(stored.shape, corrections, reporter)
    reporter.progress("Building the mesh")
    if settings.mesh == "layered":
        mesh = layered_mesh(
            source.rgbd.color, shape, settings, reporter, source.rgbd.hidden, source.rgbd.objects
        )
    else:
        mesh = uv_sphere(shape, settings.triangles)
    Image.fromarray(depth_picture(shape, DEPTH_VIEW_WIDTH)).save(view := io.BytesIO(), "PNG")
    return for_blender(mesh), BuiltFrom(shape_file, view.getvalue(), corrections.checksum())


def for_blender(mesh: WorldMesh) -> WorldMesh:
    """With its fill as a file only, which Blender would stall to make."""
    png = encode_png(mesh.fill) if mesh.fill is not None and mesh.is_fill.any() else None
    return replace(mesh, fill=None, fill_png=png)


def fit_room(reporter: JobReporter, folder: Path, settings: RoomSettings) -> RoomPlan:
    reporter.progress("Finding the walls")
    plan = room_plan(Source(folder).solved.shape)
    return squared(plan) if settings.square_corners else plan


def solve_shape(reporter: JobReporter, folder: Path, settings: ShapeSettings) -> bytes:
    """Returns a stored shape's file."""
    reporter.progress(SOLVING)
    return solved(store.load(folder), settings.place).to_png()
