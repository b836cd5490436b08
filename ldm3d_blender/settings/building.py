"""Settings for a world's shape and mesh."""

from dataclasses import dataclass

from .options import Settings, option


@dataclass(frozen=True)
class EstimateSettings(Settings):
    model: str = option("", "Model", "A folder or hub name to use in place of Depth Anything V2 Small")


@dataclass(frozen=True)
class ShapeSettings(Settings):
    place: str = option(
        "auto",
        "Place",
        "Whether the panorama has a ceiling or a sky",
        choices={
            "auto": ("Auto", "Tell a ceiling from the sky by the colour and the depth"),
            "indoor": ("Indoor", "There is a ceiling overhead"),
            "outdoor": ("Outdoor", "There is sky overhead"),
        },
    )


@dataclass(frozen=True)
class RoomSettings(Settings):
    square_corners: bool = option(False, "Square Corners", "Fit Room makes every corner a right angle")


@dataclass(frozen=True)
class AimSettings(Settings):
    size: int = option(40, "Circle Size", "Degrees across the circle in the middle of the view", (2, 120))


@dataclass(frozen=True)
class MeshSettings(Settings):
    mesh: str = option(
        "layered",
        "Mesh",
        "The form of the world's surface",
        choices={
            "sphere": ("Sphere", "A plain, editable UV sphere; outlines smear when the head moves"),
            "layered": ("Layered", "Cut at outlines and filled in behind them"),
        },
    )
    triangles: int = option(200_000, "Triangles", "The most that the mesh may use", (5_000, 2_000_000))
    head_travel: float = option(
        0.5, "Head Travel", "How far the head may move, in metres, before the fill runs out", (0.05, 2)
    )
