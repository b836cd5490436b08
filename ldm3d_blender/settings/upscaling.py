"""Settings for upscaling."""

from dataclasses import dataclass

from ..errors import UserError
from .generating import UPSCALERS, SamplingSettings, check_scale
from .options import option

MAX_UPSCALED_SIDE = 16384


@dataclass(frozen=True)
class UpscaleSettings(SamplingSettings):
    scale: int = option(
        4,
        "Scale",
        "How many times wider and taller",
        choices={
            2: ("×2", "Twice as wide and tall"),
            4: ("×4", "Four times as wide and tall"),
            8: ("×8", "Eight times as wide and tall, by the Fast upscaler only"),
        },
    )
    model: str = option(
        "", "Model", "A folder or hub name in place of Intel's model; or for the Fast upscaler, a .pth file"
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
    upscaler: str = option("ldm3d", "Upscaler", "What adds the detail", choices=UPSCALERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_scale(self.upscaler, self.scale)
        if self.reference and self.upscaler == "fast":
            raise UserError("Reference runs Intel's pipeline, not the Fast upscaler.", "Leave one out.")
        if self.upscaler == "ldm3d" and self.model.strip().lower().endswith(".pth"):
            raise UserError("A .pth file is a model for the Fast upscaler.", "Set Upscaler to fast as well.")

    def start_size(self, width: int, height: int, upscaler: str) -> tuple[int, int]:
        """The size to upscale from: the picture's own, unless LDM3D-SR is to redraw the Fast upscaler's work.

        It does so where there is no room to grow, as in a world fresh from Generate. `upscaler` is the
        picture's `Facts.upscaler`.
        """
        is_redrawn = self.upscaler == "ldm3d" and upscaler == "fast"
        is_full = max(width, height) * self.scale > self.max_size
        if is_redrawn and is_full and min(width, height) >= self.scale:
            return width // self.scale, height // self.scale
        return width, height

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
