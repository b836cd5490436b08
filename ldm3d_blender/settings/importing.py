"""Settings for reading a user's pictures."""

from dataclasses import dataclass

from ..errors import UserError
from .options import Settings, option

CUBE_FACES = 6
_DETECT = {"auto": ("Automatic", "Work it out from the file")}


@dataclass(frozen=True)
class ImportSettings(Settings):
    """Overrides for what importing works out by itself."""

    depth_kind: str = option(
        "auto",
        "Kind",
        "What the depth values measure",
        choices=_DETECT
        | {
            "estimated": ("Estimated", "From LDM3D, or a photo depth model run on the whole panorama"),
            "disparity": ("Disparity", "One over distance"),
            "linear": ("Linear", "Distance"),
        },
    )
    polarity: str = option(
        "auto",
        "Near Is",
        "Which end of the depth values is near",
        choices=_DETECT
        | {"bright": ("Bright", "High values are near"), "dark": ("Dark", "Low values are near")},
    )
    unit: str = option(
        "auto",
        "Unit",
        "The unit of linear depth",
        choices=_DETECT
        | {
            "relative": ("None", "Scale the world so that the eye is 1.6 m up"),
            "m": ("Metres", "Keep the true scale and camera height"),
            "mm": ("Millimetres", "Keep the true scale and camera height"),
        },
    )
    color_map: str = option(
        "auto",
        "Colour Map",
        "The palette that the depth picture was drawn with",
        choices=_DETECT
        | {"grey": ("Grey", "Plain values")}
        | {
            name: (name.title(), f"The {name} palette")
            for name in ("turbo", "inferno", "magma", "viridis", "spectral", "plasma")
        },
    )
    stacking: str = option(
        "auto",
        "Stacking",
        "Whether one picture holds both colour and depth",
        choices=_DETECT
        | {
            "none": ("None", "The picture is colour only"),
            "color-top": ("Colour over Depth", "Colour in the top half"),
            "depth-top": ("Depth over Colour", "Depth in the top half"),
            "color-left": ("Colour, then Depth", "Colour in the left half"),
            "depth-left": ("Depth, then Colour", "Depth in the left half"),
        },
    )
    holes: str = option(
        "auto",
        "Zero Means",
        "What a depth of 0, or a blank area at the end of the range, stands for",
        choices=_DETECT
        | {
            "value": ("A Value", "An ordinary depth"),
            "sky": ("Sky", "Far away"),
            "missing": ("No Data", "Fill it in from its surroundings"),
        },
    )


def wrong_file_count(count: int) -> UserError:
    return UserError(
        f"{count} files were chosen.", "Choose one picture, a picture and its depth, or six cube faces."
    )
