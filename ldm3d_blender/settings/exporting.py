"""Settings for exports and the preview."""

from dataclasses import dataclass
from pathlib import Path

from .options import Settings, option
from .targets import BUDGETS


@dataclass(frozen=True)
class ExportSettings(Settings):
    target: str = option(
        "quest3",
        "Target",
        "The headset whose budget the world is rebuilt for",
        choices={
            name: (each.label, f"{each.triangles:,} triangles, textures up to {each.texture_side}")
            for name, each in BUDGETS.items()
        },
    )
    collision: bool = option(False, "Collision Mesh", "Add a light collider, named for Godot and Unity")
    selected_only: bool = option(False, "Selected Only", "Leave out objects that are not selected")
    contact_shadows: bool = option(
        True, "Contact Shadows", "Darken the world around the objects that stand in it, in the export only"
    )
    include_prompt: bool = option(False, "Include Prompt", "Let anyone who has the file read the prompt")
    check: bool = option(
        True, "Check Result", "Afterwards, render your objects from the scene and from the file, and compare"
    )


@dataclass(frozen=True)
class PreviewSettings(Settings):
    network: bool = option(
        False, "Share on Local Network", "Serve over HTTPS to a headset on this network, at a secret address"
    )
    port: int = option(8360, "Port", "If it is taken, a free one is used", (0, 65535))


@dataclass(frozen=True)
class RenderSettings(Settings):
    layout: str = option(
        "stereo",
        "Layout",
        "The kind of picture",
        choices={
            "stereo": (
                "Stereo 360",
                "Equirectangular, the left eye over the right, for players in a headset",
            ),
            "cube": ("Cube Map", "Six faces in a row, +X -X +Y -Y +Z -Z, for an engine's sky box"),
        },
    )
    width: int = option(4096, "Width", "Pixels all the way round; a cube's face has a quarter", (64, 8192))
    stop: str = option("", "Stop", "The name of the tour's stop to stand in, in place of its start")


@dataclass(frozen=True)
class Picture:
    """`source` becomes the JPEG `target`, at most `side` pixels across.

    `shadows` is an .npz of the `corners` and `uv` that the picture lies on, and of all the `props`
    that darken it, whose triangles end at `ends`.
    """

    source: Path
    side: int
    shadows: Path | None
    target: Path
