"""Every setting. Panel controls, command-line flags and job requests derive from these classes."""

import os
import secrets
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..errors import UserError
from .options import Settings, option, path_option
from .targets import BUDGETS

# Blender stores signed 32-bit integers.
MAX_SEED = 2**31 - 1
RANDOM_SEED = -1
MAX_UPSCALED_SIDE = 16384


def expanded(path: str | Path) -> Path:
    """With a leading ~ as the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown ~name)


def default_data_folder() -> Path:
    """Short, because torch's paths are long, and outside Blender's folders, which upgrades copy."""
    if chosen := os.environ.get("LDM3D_HOME"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"]) / "ldm3d"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "ldm3d"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "ldm3d"


@dataclass(frozen=True)
class MachineSettings(Settings):
    """Where things are kept and what runs them."""

    data_folder: str = path_option(
        "folder", "Data Folder", "Holds the runtime, models and panoramas. Empty: a folder in your profile"
    )
    device: str = option(
        "auto",
        "Device",
        "What runs the models",
        choices={
            "auto": ("Automatic", "The fastest device found"),
            "cuda": ("NVIDIA or AMD", "CUDA or ROCm"),
            "xpu": ("Intel GPU", "Intel Arc and Xe"),
            "mps": ("Apple GPU", "Metal on Apple silicon"),
            "cpu": ("CPU", "Works everywhere, but takes minutes"),
        },
    )
    offline: bool = option(False, "Offline", "Never use the network")
    python: str = path_option("file", "Use This Python", "A Python that has torch, in place of the runtime")
    wheels: str = path_option("folder", "Wheel Folder", "Install the runtime from here, with no network")
    pano_folder: str = path_option("folder", "LDM3D-pano", "Your own copy of the model that generates")
    sr_folder: str = path_option("folder", "LDM3D-SR", "Your own copy of the model that upscales")
    depth_folder: str = path_option("folder", "Depth Anything", "Your own copy of the depth estimator")

    def model_folder(self, name: str) -> str:
        """The user's own copy of the model that `catalog.MODELS` calls `name`, if any."""
        return {"pano": self.pano_folder, "sr": self.sr_folder, "depth": self.depth_folder}[name]

    @property
    def data_path(self) -> Path:
        return expanded(self.data_folder or default_data_folder()).absolute()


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

    def with_seed(self) -> Self:
        """These settings with a random seed made definite, so that it can be recorded."""
        return replace(self, seed=secrets.randbelow(MAX_SEED)) if self.seed == RANDOM_SEED else self


@dataclass(frozen=True)
class GenerateSettings(SamplingSettings):
    prompt: str = option("", "Prompt", "The place to make, such as: a sunlit library with tall windows")
    negative_prompt: str = option("", "Avoid", "What should not appear")
    guidance: float = option(7.0, "Guidance", "How closely to follow the prompt", (1, 30))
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
        "1k",
        "Resolution",
        "Width of the panorama. Above 1K it is upscaled afterwards, which takes much longer",
        choices={
            "1k": ("1K", "1024 pixels, straight from the model"),
            "2k": ("2K", "2048 pixels: the 1K world comes first, then the sharper one"),
            "4k": ("4K", "4096 pixels: the 1K world comes first, then the sharper one"),
        },
    )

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


@dataclass(frozen=True)
class RepaintSettings(GenerateSettings):
    strength: float = option(1.0, "Strength", "How much of the region may change", (0.05, 1))
    feather: float = option(3.0, "Feather", "Width of the blend around the region, in degrees", (0, 30))


@dataclass(frozen=True)
class EstimateSettings(Settings):
    model: str = option("", "Model", "A folder or hub name to use in place of Depth Anything V2 Small")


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
        },
    )
    holes: str = option(
        "auto",
        "Zero Means",
        "What a depth of 0 stands for",
        choices=_DETECT
        | {
            "value": ("A Value", "An ordinary depth"),
            "sky": ("Sky", "Far away"),
            "missing": ("No Data", "Fill it in from its surroundings"),
        },
    )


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


@dataclass(frozen=True)
class PreviewSettings(Settings):
    network: bool = option(
        False, "Share on Local Network", "Serve over HTTPS to a headset on this network, at a secret address"
    )
    port: int = option(8360, "Port", "If it is taken, a free one is used", (0, 65535))
