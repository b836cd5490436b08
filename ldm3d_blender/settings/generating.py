"""Settings for making and changing a panorama with a prompt."""

import secrets
from dataclasses import dataclass, replace
from typing import Self

from ..errors import UserError
from .options import Settings, option

# Blender stores signed 32-bit integers.
MAX_SEED = 2**31 - 1
RANDOM_SEED = -1
UPSCALERS = {
    "fast": ("Fast", "Real-ESRGAN's compact network: sharp edges in seconds"),
    "ldm3d": ("LDM3D-SR", "A diffusion model that invents fine detail: hundreds of times the work"),
}
# As `catalog.MODELS` names them.
MODEL_OF_UPSCALER = {"fast": "fast", "ldm3d": "sr"}


def guidance_option() -> float:
    return option(7.0, "Guidance", "How closely to follow the prompt", (1, 30))


def check_scale(upscaler: str, scale: int) -> None:
    if upscaler == "ldm3d" and scale > 4:
        raise UserError("LDM3D-SR enlarges four times at most.", "Use the Fast upscaler, or upscale twice.")


@dataclass(frozen=True)
class SamplingSettings(Settings):
    """What every run of a diffusion model needs."""

    seed: int = option(
        RANDOM_SEED, "Seed", "The same seed gives the same result; -1 picks a new one", (-1, MAX_SEED)
    )
    quality: str = option(
        "standard",
        "Quality",
        "Trade time for detail",
        choices={
            "draft": ("Draft", "Quickest, for trying ideas"),
            "standard": ("Standard", "The usual choice"),
            "best": ("Best", "More steps, for a final result"),
        },
    )
    steps: int = option(0, "Steps", "Sampling steps; 0 follows Quality", (0, 200))
    model: str = option("", "Model", "A folder or hub name to use in place of Intel's model")
    reference: bool = option(
        False, "Reference", "Run the published pipeline exactly: DDIM, float32, no wrap, tiles or clean-up"
    )

    @property
    def is_draft(self) -> bool:
        return self.quality == "draft" and not self.reference

    def with_seed(self) -> Self:
        """These settings with a random seed made definite, so that it can be recorded."""
        return replace(self, seed=secrets.randbelow(MAX_SEED)) if self.seed == RANDOM_SEED else self


@dataclass(frozen=True)
class GenerateSettings(SamplingSettings):
    prompt: str = option("", "Prompt", "The place to make, such as: a sunlit library with tall windows")
    negative_prompt: str = option("", "Avoid", "What should not appear")
    guidance: float = guidance_option()
    seamless: bool = option(True, "Seamless", "Join the left and right edges")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.prompt.strip():
            raise UserError("The prompt is empty.", "Describe a place, such as: a sunlit library.")

    def variations(self, count: int) -> list[Self]:
        """`count` of these settings: with random seeds, or counting up from a chosen one."""
        step = self.seed != RANDOM_SEED
        return [replace(self, seed=(self.seed + n) % (MAX_SEED + 1)) if step else self for n in range(count)]


@dataclass(frozen=True)
class ResolutionSettings(Settings):
    resolution: str = option(
        "4k",
        "Resolution",
        "Width of the panorama. Above 1K it is upscaled afterwards",
        choices={
            "1k": ("1K", "1024 pixels, straight from the model"),
            "2k": ("2K", "2048 pixels"),
            "4k": ("4K", "4096 pixels"),
            "8k": ("8K", "8192 pixels, by the Fast upscaler only"),
        },
    )
    upscaler: str = option("fast", "Upscaler", "What enlarges the 1K panorama", choices=UPSCALERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_scale(self.upscaler, self.scale)

    @property
    def scale(self) -> int:
        return int(self.resolution[0])


@dataclass(frozen=True)
class VariationSettings(Settings):
    variations: int = option(4, "Count", "How many panoramas to make, each with another seed", (1, 100))


@dataclass(frozen=True)
class RemixSettings(GenerateSettings):
    strength: float = option(
        0.6, "Strength", "How much may change: low keeps the layout, 1 starts afresh", (0.05, 1)
    )
    keep_shape: bool = option(
        False, "Keep Shape", "Change only the look: walls, floor and objects stay exactly where they are"
    )


@dataclass(frozen=True)
class RepaintSettings(GenerateSettings):
    strength: float = option(1.0, "Strength", "How much of the region may change", (0.05, 1))
    feather: float = option(3.0, "Feather", "Width of the blend around the region, in degrees", (0, 30))
