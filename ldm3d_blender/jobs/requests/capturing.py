"""The request for panoramas of a Blender scene."""

from dataclasses import dataclass, field
from pathlib import Path

from ...settings.capturing import CaptureSettings
from . import Request


@dataclass(frozen=True)
class Shoot:
    """A scene of the file `blend`, and where in it to look from: `points` in its own units, then `objects`.

    With neither it is the 3D cursor. The scene and view layer are by default those that were on screen.
    A snapshot is a copy of the open file, with its unsaved paint beside it.
    """

    blend: Path
    title: str
    points: list[list[float]] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    scene_name: str = ""
    layer_name: str = ""
    is_snapshot: bool = False
    gpu_backend: str = "NONE"

    @property
    def titles(self) -> list[str]:
        """One for each panorama."""
        count = len(self.points) or int(not self.objects)
        unnamed = (
            [f"{self.title} {number + 1}" for number in range(count)] if count > 1 else [self.title] * count
        )
        return [f"{name} capture" for name in (*unnamed, *self.objects)]


@dataclass(frozen=True)
class CaptureScene(Request):
    """`outputs` are absolute paths of new panorama folders. `blender` is as in `RenderPicture`.

    Answered with the fact "remarks": a line for each thing that the user should know.
    """

    shoot: Shoot
    settings: CaptureSettings
    blender: list[str]
    outputs: list[str]
