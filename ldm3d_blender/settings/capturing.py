"""Settings for capturing a Blender scene as a panorama."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UserError
from .generating import RemixSettings
from .options import Settings, option

# Blender's single-precision coordinates are a decimetre apart out here.
FARTHEST_SPOT = 1e6


@dataclass(frozen=True)
class CaptureSettings(Settings):
    width: int = option(4096, "Width", "Of the panorama, in pixels", (64, 8192))
    samples: int = option(
        0, "Samples", "Cycles samples for each pixel; 0 takes as many as the light needs", (0, 4096)
    )
    head_travel: float = option(
        0.5, "Head Travel", "Also capture what a head sees from this many metres away, behind things", (0, 2)
    )
    light: str = option(
        "auto",
        "Light",
        "What lights the capture",
        choices={
            "auto": ("Auto", "The scene's own light, or neutral light if that leaves most of the view dark"),
            "scene": ("Scene", "The scene's own light, however dark"),
            "neutral": ("Neutral", "Even light that shows forms, in place of the lamps and the World"),
        },
    )
    keep_selected: bool = option(
        False, "Keep Selected", "Selected objects stay real meshes. The picture shows only their shadows"
    )


@dataclass(frozen=True)
class SceneRemixSettings(RemixSettings):
    strength: float = option(0.9, "Strength", "How far the look may depart from the scene's own", (0.05, 1))
    keep_shape: bool = option(True, "Keep Shape", "Walls, floor and objects stay exactly where they are")


@dataclass(frozen=True)
class Shoot:
    """A scene of the file `blend`, and where in it to look from: `points` in its own units, then `objects`.

    With neither it is the 3D cursor. The scene and view layer are by default those that were on screen.
    A snapshot is a copy of the open file, with its unsaved paint beside it. The objects `kept` are left out
    of the picture. A sketch is only the start of a remix.
    """

    blend: Path
    title: str
    points: list[list[float]] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    scene_name: str = ""
    layer_name: str = ""
    is_snapshot: bool = False
    gpu_backend: str = "NONE"
    kept: list[str] = field(default_factory=list)
    is_sketch: bool = False

    @property
    def titles(self) -> list[str]:
        """One for each panorama."""
        count = len(self.points) or int(not self.objects)
        unnamed = (
            [f"{self.title} {number + 1}" for number in range(count)] if count > 1 else [self.title] * count
        )
        return [f"{name} capture" for name in (*unnamed, *self.objects)]


def check_spot(*coordinates: float) -> None:
    if not all(abs(each) < FARTHEST_SPOT for each in coordinates):
        raise UserError(
            f"The spot {', '.join(f'{each:g}' for each in coordinates)} is out of range.",
            "Give coordinates within the scene.",
        )
