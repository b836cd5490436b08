"""A colour picture with its depth, what the depth means, and where the pair came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..imaging.arrays import Bytes, Floats

# The least depth value of a surface. Where 0 marks a hole, none may round to it in a 16-bit file.
LEAST_VALUE = 1 / 65535
VIEWPOINT_TITLE = "Viewpoint"


@dataclass(frozen=True)
class DepthMeaning:
    """How to read a depth value v in [0, 1]. The defaults describe LDM3D's own output.

    kind     estimated: relative nearness from a photo depth model run on the whole panorama;
             disparity: linear in 1 / distance; linear: linear in distance
    near_is  the end of the range that is near
    metres   the distance at v = 1, where the scale is true: distance is v * metres if linear,
             metres / v if disparity
    zero     what exactly 0 stands for
    far_end  what a wide area at the far end of the range is: sky unless it lies under a ceiling, or always
             a surface
    """

    kind: Literal["estimated", "disparity", "linear"] = "estimated"
    near_is: Literal["bright", "dark"] = "bright"
    metres: float | None = None
    zero: Literal["value", "sky", "missing"] = "value"
    far_end: Literal["auto", "surface"] = "auto"


@dataclass(frozen=True)
class Origin:
    """What made a panorama. `settings` holds the resolved seed and steps; `parent` names a folder."""

    operation: Literal[
        "generate", "remix", "repaint", "upscale", "estimate", "import", "dome", "capture", "viewpoint"
    ] = "import"
    title: str = ""
    prompt: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    revision: str = ""
    parent: str = ""

    @property
    def place_prompt(self) -> str:
        """The prompt for the whole place. Format 1 has it as the title once a region has been repainted."""
        is_inherited = self.prompt and self.operation in ("repaint", "upscale", "estimate")
        is_region = is_inherited and self.title not in ("", VIEWPOINT_TITLE, " ".join(self.prompt.split()))
        return self.title if is_region else self.prompt

    @property
    def keeps_shape(self) -> bool:
        """Whether the panorama has its parent's shape, wherever its depth is the same."""
        return self.operation in ("upscale", "repaint") or any(
            map(self.settings.get, ("keep_shape", "repair"))
        )


@dataclass(frozen=True, eq=False)
class Rgbd:
    """`color` is sRGB, (height, width, 3), or 4 for a flat picture with alpha. `depth` is in [0, 1] and
    may have another size. Row 0 is the top. `exr` is a file with the colour's full range, if it was HDR.
    `second_depth` is a second opinion for the solve: disparity in [0, 1], of any size, with 0 for the sky.
    """

    color: Bytes
    depth: Floats
    meaning: DepthMeaning = DepthMeaning()
    origin: Origin = field(default_factory=Origin)
    projection: Literal["equirectangular", "flat"] = "equirectangular"
    exr: Path | None = None
    second_depth: Floats | None = None
