"""Settings for upscaling."""

from dataclasses import dataclass, replace
from typing import Self

from ..errors import UserError
from .generating import UPSCALERS, SamplingSettings, check_scale
from .options import option

MAX_UPSCALED_SIDE = 16384
SIDES = {"2k": 2048, "4k": 4096, "8k": 8192}

Pixels = tuple[int, int]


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
    size: str = option(
        "scale",
        "Size",
        "The result's long side, in place of a scale",
        choices={"scale": ("By Scale", "As Scale says")}
        | {name: (name.upper(), f"{side} pixels") for name, side in SIDES.items()},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size not in SIDES:
            check_scale(self.upscaler, self.scale)
        if self.reference and self.upscaler == "fast":
            raise UserError("Reference runs Intel's pipeline, not the Fast upscaler.", "Leave one out.")
        if self.upscaler == "ldm3d" and self.model.strip().lower().endswith(".pth"):
            raise UserError("A .pth file is a model for the Fast upscaler.", "Set Upscaler to fast as well.")

    def plan(self, width: int, height: int, drawn_by: str) -> tuple[Self, Pixels, Pixels]:
        """These settings with the scale that is needed, the size to upscale from, and the result's size.

        `drawn_by` is the picture's `Facts.upscaler`. Where there is no room to grow, as in a world fresh from
        Generate, LDM3D-SR redraws the Fast upscaler's work, starting from a smaller copy.
        """
        side, wanted = max(width, height), SIDES.get(self.size)
        is_full = wanted == side if wanted else side * self.scale > self.max_size
        shrink = 4 if wanted else self.scale
        if is_full and (self.upscaler, drawn_by) == ("ldm3d", "fast") and min(width, height) >= shrink:
            width, height = width // shrink, height // shrink
            side = max(width, height)
        if not wanted:
            return self, (width, height), self.output_size(width, height)
        if wanted <= side:
            raise UserError(f"The picture is {side} pixels across already.", "Choose a larger size.")
        scale = next((each for each in (2, 4, 8) if side * each >= wanted), 8)
        check_scale(self.upscaler, scale)
        result = max(round(width * wanted / side), 1), max(round(height * wanted / side), 1)
        return replace(self, scale=scale), (width, height), result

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
