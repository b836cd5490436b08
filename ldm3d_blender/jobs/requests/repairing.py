"""Requests for repairing a panorama's seam and poles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...settings.repairing import PoleSettings, SeamSettings
from . import Edit, Request

Pole = Literal["floor", "sky"]


@dataclass(frozen=True)
class BlendSeam(Request):
    source: Path
    output: Path


@dataclass(frozen=True)
class InpaintSeam(Edit):
    """`corrections` is a saved `Corrections`, which the model is shown."""

    settings: SeamSettings
    live_preview: bool
    corrections: Path


@dataclass(frozen=True)
class InpaintPole(Edit):
    pole: Pole
    settings: PoleSettings
    live_preview: bool
