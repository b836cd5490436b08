"""Settings for adding a viewpoint to a world."""

from dataclasses import dataclass

from .generating import SamplingSettings, guidance_option
from .options import option


@dataclass(frozen=True)
class ViewpointSettings(SamplingSettings):
    inpaint: bool = option(
        True, "Inpaint", "Let LDM3D-pano, if it is downloaded, paint what the first eye could not see"
    )
    prompt: str = option("", "Prompt", "The place, for inpainting; by default the world's own prompt")
    guidance: float = guidance_option()
