"""Requests for upscaling."""

from dataclasses import dataclass
from pathlib import Path

from ...settings import (
    UpscaleSettings,
)
from . import Edit, EngineRequest


@dataclass(frozen=True)
class Upscale(Edit):
    settings: UpscaleSettings


@dataclass(frozen=True)
class UpscaleTexture(EngineRequest):
    """`source` is an .npz of float `color` and, where there is a partner, `depth`.

    Further arrays are the material's other maps: those named in `normals` are normal maps.
    The folder `output` gets each as a .png, and also as an .npy if it is among `floats`.
    """

    source: Path
    output: Path
    settings: UpscaleSettings
    floats: list[str]
    normals: list[str]
