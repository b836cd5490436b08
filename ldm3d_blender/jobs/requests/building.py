"""Requests for a panorama's shape and mesh."""

from dataclasses import dataclass
from pathlib import Path

from ...settings import (
    EstimateSettings,
    MeshSettings,
)
from . import Edit, Request


@dataclass(frozen=True)
class BuildMesh(Request):
    source: Path
    settings: MeshSettings
    mesh_output: Path
    depth_view_output: Path


@dataclass(frozen=True)
class EstimateDepth(Edit):
    settings: EstimateSettings
