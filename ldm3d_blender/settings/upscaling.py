"""Settings for upscaling."""

from dataclasses import dataclass

from ..errors import UserError
from .generating import SamplingSettings
from .options import option

MAX_UPSCALED_SIDE = 16384


@dataclass(frozen=True)
class UpscaleSettings(SamplingSettings):
    scale: int = option(
        4,
        "Scale",
        "How many times wider and taller",
        choices={2: ("×2", "Twice as wide and tall"), 4: ("×4", "Four times as wide and tall")},
    )
    prompt: str = option("high quality high resolution uhd 4k image", "Prompt", "Steers the added detail")
    guidance: float = option(9.0, "Guidance", "How closely to follow the prompt; 1 is twice as fast", (1, 30))
    wrap: str = option(
        "auto",
        "Wrap",
        "Which edges must still join afterwards",
        choices={
            "auto": ("Automatic", "Panoramas join left to right; other pictures wherever they join now"),
            "none": ("None", "A picture with real edges"),
            "x": ("Left to Right", "A panorama or a strip"),
            "xy": ("Tileable", "A texture that repeats both ways"),
        },
    )
    max_size: int = option(8192, "Largest Side", "Refuse larger results, in pixels", (64, MAX_UPSCALED_SIDE))

    def output_size(self, width: int, height: int) -> tuple[int, int]:
        """The result's width and height; refuses a result past the limit."""
        size = width * self.scale, height * self.scale
        if max(size) > self.max_size:
            raise UserError(
                f"Upscaling ×{self.scale} would give {size[0]}×{size[1]} pixels, "
                f"past the limit of {self.max_size}.",
                f"Use a smaller scale or picture, or raise Largest Side (at most {MAX_UPSCALED_SIDE}).",
            )
        return size
