"""Requests for reading a user's pictures."""

from dataclasses import dataclass
from pathlib import Path

from ...settings import (
    ImportSettings,
)
from . import Request


@dataclass(frozen=True)
class InputFile:
    """For formats that Pillow cannot read, Blender has decoded `pixels`, an .npy, and supplies an `exr`."""

    path: Path
    pixels: Path | None = None
    exr: Path | None = None


@dataclass(frozen=True)
class Import(Request):
    color: InputFile
    depth: InputFile | None
    settings: ImportSettings
    allow_flat: bool
    output: Path
