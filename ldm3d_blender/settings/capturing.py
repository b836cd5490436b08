"""Settings for capturing a Blender scene as a panorama."""

from dataclasses import dataclass

from ..errors import UserError
from .generating import RemixSettings
from .options import Settings, option

# Blender's single-precision coordinates are a decimetre apart out here.
FARTHEST_SPOT = 1e6


@dataclass(frozen=True)
class CaptureSettings(Settings):
    width: int = option(4096, "Width", "Of the panorama, in pixels", (64, 8192))
    samples: int = option(32, "Samples", "Cycles samples for each pixel", (1, 4096))
    light: str = option(
        "auto",
        "Light",
        "What lights the capture",
        choices={
            "auto": ("Auto", "The scene's own light, or neutral light if it has none"),
            "scene": ("Scene", "The scene's own light, however dark"),
            "neutral": ("Neutral", "Even light that shows forms, in place of the lamps and the World"),
        },
    )


@dataclass(frozen=True)
class SceneRemixSettings(RemixSettings):
    strength: float = option(0.9, "Strength", "How far the look may depart from the scene's own", (0.05, 1))
    keep_shape: bool = option(True, "Keep Shape", "Walls, floor and objects stay exactly where they are")


def check_spot(*coordinates: float) -> None:
    if not all(abs(each) < FARTHEST_SPOT for each in coordinates):
        raise UserError(
            f"The spot {', '.join(f'{each:g}' for each in coordinates)} is out of range.",
            "Give coordinates within the scene.",
        )
