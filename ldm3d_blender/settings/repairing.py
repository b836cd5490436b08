"""Settings for the one-click repairs."""

from dataclasses import dataclass

from .generating import SamplingSettings, guidance_option
from .options import option


@dataclass(frozen=True)
class RepairSettings(SamplingSettings):
    prompt: str = option("", "Prompt", "What should be there; by default, more of what is around it")
    guidance: float = guidance_option()


@dataclass(frozen=True)
class SeamSettings(RepairSettings):
    inpaint: bool = option(
        True, "Inpaint", "Let LDM3D-pano, if it is downloaded, repaint the seam. Otherwise it is blended away"
    )


@dataclass(frozen=True)
class PoleSettings(RepairSettings):
    # With its feather, the disc must leave some of a 90° view for the model to match.
    across: float = option(50.0, "Across", "Width of the disc that is repainted, in degrees", (5, 70))
