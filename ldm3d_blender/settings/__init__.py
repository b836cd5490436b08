"""Every setting. Panel controls, command-line flags and job requests derive from these classes."""

from .building import EstimateSettings, MeshSettings
from .exporting import ExportSettings, PreviewSettings
from .generating import (
    GenerateSettings,
    RemixSettings,
    RepaintSettings,
    ResolutionSettings,
    SamplingSettings,
    VariationSettings,
)
from .importing import ImportSettings
from .machine import MachineSettings
from .upscaling import UpscaleSettings

__all__ = [
    "EstimateSettings",
    "ExportSettings",
    "GenerateSettings",
    "ImportSettings",
    "MachineSettings",
    "MeshSettings",
    "PreviewSettings",
    "RemixSettings",
    "RepaintSettings",
    "ResolutionSettings",
    "SamplingSettings",
    "UpscaleSettings",
    "VariationSettings",
]
