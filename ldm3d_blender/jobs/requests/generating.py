"""Requests for drawing with a prompt."""

from dataclasses import dataclass
from pathlib import Path

from ...settings import (
    GenerateSettings,
    RemixSettings,
    RepaintSettings,
)
from . import Edit, EngineRequest, Region


@dataclass(frozen=True)
class Generate(EngineRequest):
    settings: GenerateSettings
    output: Path
    live_preview: bool


@dataclass(frozen=True)
class Remix(Edit):
    """`corrections` is a saved `Corrections`, which Keep Shape shows to the model."""

    settings: RemixSettings
    live_preview: bool
    corrections: Path


@dataclass(frozen=True)
class Repaint(Edit):
    settings: RepaintSettings
    region: Region
    live_preview: bool
