"""A colour picture with its depth, what the depth means, what is true of the pair, and how it was made."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..imaging.arrays import Bytes, Floats, Mask
from .hidden.layers import HiddenLayers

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
class Pose:
    """Where a capture was taken in its scene: metres, degrees left of +Y, and the name of its marker."""

    eye: tuple[float, float, float]
    heading: float
    marker: str = ""


@dataclass(frozen=True)
class Facts:
    """What is true of a panorama, however it was made. Edits hand these on; see `inheritance`.

    prompt     describes the whole place
    has_depth  false while a dome stands in for the depth of a photo
    covered    the left, top, width and height of a partial photo, as shares of the whole picture
    upscaler   what drew the finest detail, if anything enlarged it
    offset     a viewpoint's spot, in metres right, ahead and up from that of the world it was drawn from
    """

    prompt: str = ""
    has_depth: bool = True
    covered: tuple[float, ...] | None = None
    upscaler: str = ""
    pose: Pose | None = None
    offset: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Origin:
    """The record of the one step that made a panorama, for History and Reuse Settings.

    `settings` holds the resolved seed and steps. `parent` names a folder, whose shape the panorama has
    wherever the depth is the same, if it `keeps_shape`.
    """

    operation: str = "import"
    title: str = ""
    prompt: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    revision: str = ""
    parent: str = ""
    keeps_shape: bool = False


@dataclass(frozen=True, eq=False)
class Rgbd:
    """`color` is sRGB, (height, width, 3), or 4 for a flat picture with alpha. `depth` is in [0, 1] and
    may have another size. Row 0 is the top. `exr` is a file with the colour's full range, if it was HDR.
    `second_depth` is a second opinion for the solve: disparity in [0, 1], of any size, with 0 for the sky.
    `objects` labels whole objects from 1, with 0 for none, at any size. It is None until they are found.
    `hidden` is what a capture saw behind things. `named` says where each thing is that a blockout names.
    """

    color: Bytes
    depth: Floats
    meaning: DepthMeaning = DepthMeaning()
    origin: Origin = field(default_factory=Origin)
    projection: Literal["equirectangular", "flat"] = "equirectangular"
    exr: Path | None = None
    second_depth: Floats | None = None
    facts: Facts = Facts()
    objects: NDArray[np.uint16] | None = None
    hidden: HiddenLayers | None = None
    named: dict[str, Mask] = field(default_factory=dict)
