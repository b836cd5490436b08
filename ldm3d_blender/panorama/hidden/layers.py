"""The hidden layers as they are kept, in one PNG. See docs/formats.md."""

import io
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ...imaging.arrays import Bytes, Floats, Ints, Mask
from ..sphere import direction
from .tiles import angles, from_atlas, sample_indices, to_atlas

_CHUNK, _ATLAS_TILES = b"hiDN", 64


@dataclass(frozen=True, eq=False)
class HiddenLayers:
    """Tiles of the views from `heads`, which are in metres from the eye.

    height    of a head's view, in samples
    tiles     (count, 3): the head, and the row and column of the first sample
    distance  (count, 9, 9) metres from the head
    is_new    (count, 9, 9): the sample is hidden from the eye, and no earlier tile has it
    color     (count, 18, 18, 3) sRGB
    basis     the `changes.fingerprint` of the capture that they lie behind
    """

    heads: Floats
    height: int
    tiles: Ints
    distance: Floats
    is_new: Mask
    color: Bytes
    basis: Floats

    def rays(self) -> Floats:
        """Each sample's direction from its head, (count, 9, 9, 3)."""
        return direction(*angles(*sample_indices(self.tiles, self.height), self.height))

    def points(self) -> Floats:
        """Each sample's place, in metres from the eye."""
        return self.heads[self.tiles[:, 0], None, None] + self.rays() * self.distance[..., None]

    def to_png(self) -> bytes:
        arrays, chunks, file = io.BytesIO(), PngInfo(), io.BytesIO()
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "color"}
        np.savez_compressed(arrays, **values)
        chunks.add(_CHUNK, arrays.getvalue())
        Image.fromarray(to_atlas(self.color, _ATLAS_TILES)).save(
            file, "PNG", compress_level=1, pnginfo=chunks
        )
        return file.getvalue()

    @classmethod
    def from_png(cls, picture: Image.Image) -> "HiddenLayers":
        """Raises ValueError, KeyError or TypeError if `to_png` did not write it."""
        chunks = dict(getattr(picture, "private_chunks", ()))
        with np.load(io.BytesIO(chunks[_CHUNK])) as saved:
            values: dict[str, Any] = dict(saved, height=int(saved["height"]))
        return cls(**values, color=from_atlas(np.asarray(picture), len(values["tiles"])))
