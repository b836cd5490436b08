"""A solved shape as it is kept: one 16-bit PNG. See docs/formats.md."""

import io
import json
from dataclasses import dataclass

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ...imaging.arrays import Floats, Mask
from ...imaging.color import quantise
from .distances import SKY_DISTANCE, Shape

# Metres at level 1. From here to the sky, each level is 0.02% farther than the last.
NEAREST = 0.01
_WHITE = 65535
_LOG_STEP = np.log(SKY_DISTANCE / NEAREST) / (_WHITE - 1)
_TEXT_KEY = "ldm3d"
# Blender may pack a painted picture as half floats, which moves every value by up to this share.
_ROUNDING = 0.002


@dataclass(frozen=True, eq=False)
class StoredShape:
    """`shape.distance` is 0 where it has yet to be solved.

    `basis` is the depth that the shape was solved from, on the shape's own grid: it tells where the depth
    has changed since. `place` is the setting that it was solved with.
    """

    shape: Shape
    basis: Floats
    place: str = "auto"

    @classmethod
    def of(cls, shape: Shape, depth: Floats, place: str = "auto") -> "StoredShape":
        """`shape`, as the one that belongs to a depth map of any size."""
        return cls(shape, on_grid(depth, len(shape.distance)), place)

    def outdated(self, depth: Floats) -> Mask:
        """Where the shape is unsolved, or `depth` is not what it was solved from."""
        change = abs(on_grid(depth, len(self.basis)) - self.basis)
        return np.asarray((change > _ROUNDING * self.basis + 1 / _WHITE) | (self.shape.distance == 0))

    def to_png(self) -> bytes:
        shape = self.shape
        steps = np.log(shape.distance.clip(NEAREST, SKY_DISTANCE) / NEAREST) / _LOG_STEP
        levels = np.where(shape.distance > 0, 1 + np.rint(steps), 0).astype(np.uint16)
        facts = {"eye_height": float(shape.eye_height), "tilt": shape.tilt.tolist(), "far": float(shape.far)}
        text, file = PngInfo(), io.BytesIO()
        text.add_text(_TEXT_KEY, json.dumps(facts | {"place": self.place, "is_captured": shape.is_captured}))
        picture = Image.fromarray(np.vstack([levels, quantise(self.basis, np.uint16)]))
        picture.save(file, "PNG", compress_level=1, pnginfo=text)
        return file.getvalue()

    @classmethod
    def from_png(cls, picture: Image.Image) -> "StoredShape":
        """Raises ValueError, KeyError or TypeError if `to_png` did not write it."""
        facts = json.loads(picture.info[_TEXT_KEY])
        if picture.mode != "I;16" or picture.width != picture.height:
            raise ValueError(picture)
        levels, basis = np.split(np.asarray(picture), 2)
        metres = np.append(0, np.geomspace(NEAREST, SKY_DISTANCE, _WHITE)).astype(np.float32)
        tilt = np.array(facts["tilt"], np.float32).reshape(3, 3)
        is_captured = bool(facts.get("is_captured"))
        shape = Shape(metres[levels], float(facts["eye_height"]), tilt, float(facts["far"]), is_captured)
        return cls(shape, basis / np.float32(_WHITE), place_of(picture))


def place_of(picture: Image.Image) -> str:
    """Read from the header alone."""
    return str(json.loads(picture.info[_TEXT_KEY])["place"])


def on_grid(plane: Floats, height: int) -> Floats:
    """The pixels nearest to a grid of `height` by twice that, without OpenCV."""
    step = len(plane) // height
    if plane.shape == (step * height, 2 * step * height):
        # The same pixels, without Pillow's copy of a whole 4K map.
        return plane[step // 2 :: step, step // 2 :: step].astype(np.float32)
    picture = Image.fromarray(plane.astype(np.float32, copy=False))
    return np.asarray(picture.resize((2 * height, height), Image.Resampling.NEAREST))
