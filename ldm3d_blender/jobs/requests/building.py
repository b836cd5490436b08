"""Requests for a panorama's shape and mesh."""

from dataclasses import dataclass
from pathlib import Path

from ...settings.building import EstimateSettings, MeshSettings, ShapeSettings
from . import Edit, Request


@dataclass(frozen=True)
class BuildMesh(Request):
    """From the folder's stored shape, unless it has none or `solve` asks for a new one."""

    source: Path
    settings: MeshSettings
    mesh_output: Path
    shape_output: Path
    depth_view_output: Path
    corrections: Path
    solve: ShapeSettings | None = None


@dataclass(frozen=True)
class FitRoom(Request):
    """Answered with the fact "plan": a `RoomPlan` as JSON."""

    source: Path


@dataclass(frozen=True)
class SolveShape(Request):
    source: Path
    settings: ShapeSettings
    shape_output: Path


@dataclass(frozen=True)
class EstimateDepth(Edit):
    settings: EstimateSettings
