"""Settings for exports and the preview."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class PreviewSettings(Settings):
    network: bool = option(
        False, "Share on Local Network", "Serve over HTTPS to a headset on this network, at a secret address"
    )
    port: int = option(8360, "Port", "If it is taken, a free one is used", (0, 65535))
