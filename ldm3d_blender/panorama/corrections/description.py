"""A world's corrections as plain data, on their way from Blender to a job."""

import base64
import io
import json
import zlib
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
from PIL import Image

from ...imaging.arrays import Doubles, Mask
from ..shape.stored import on_grid
from ..sphere import direction, pixel_directions

RegionKind = Literal["flatten", "distance", "sky"]


@dataclass(frozen=True)
class RegionCorrection:
    """The region is `mask`, a base64 PNG that is white inside, or else the disc `look`.

    look    degrees right, up and across, in the panorama's own axes
    metres  how far from the eye a correction of the kind "distance" puts it
    """

    kind: RegionKind
    look: tuple[float, ...] = ()
    mask: str = ""
    metres: float = 0

    def on_rows(self, rows: int) -> Mask:
        if self.mask:
            return on_grid(mask_from_text(self.mask).astype(np.float32), rows) > 0
        right, up, across = np.radians(self.look)
        return np.asarray(pixel_directions(rows, 2 * rows) @ direction(right, up) >= np.cos(across / 2))


def mask_text(mask: Mask) -> str:
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def mask_from_text(text: str) -> Mask:
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(text))), np.uint8) > 0


def to_json(regions: tuple[RegionCorrection, ...]) -> str:
    return json.dumps([asdict(each) for each in regions])


def from_json(text: str) -> tuple[RegionCorrection, ...]:
    return tuple(RegionCorrection(**each | {"look": tuple(each["look"])}) for each in json.loads(text))


@dataclass(frozen=True, eq=False)
class Corrections:
    """Each guide is triangles, (count, corner, xyz), in metres, in the axes of `sphere`."""

    guides: tuple[Doubles, ...] = ()
    regions: tuple[RegionCorrection, ...] = ()

    def checksum(self) -> str:
        """Of the guides to the millimetre, in any order, and the regions. Empty if there are none."""
        parts = [np.rint(1000 * each).astype(np.int64).tobytes() for each in self.guides]
        parts += [to_json(self.regions).encode()] * bool(self.regions)
        return "".join(sorted(f"{zlib.crc32(part):08x}" for part in parts))


UNCORRECTED = Corrections()


@dataclass(frozen=True)
class RoomPlan:
    """Metres, with the eye above the origin. `corners` are (x, y), clockwise from above."""

    corners: list[list[float]]
    ceiling: float
