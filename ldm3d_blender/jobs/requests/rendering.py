"""The request for a stereo 360 picture or a cube map."""

from dataclasses import dataclass
from pathlib import Path

from ...settings.exporting import RenderSettings
from . import Request


@dataclass(frozen=True)
class RenderPicture(Request):
    """`blender` is the command that starts a Blender, which runs the Python code that follows it."""

    glb: Path
    settings: RenderSettings
    blender: list[str]
    picture_output: Path
