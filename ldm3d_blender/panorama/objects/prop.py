"""A lifted thing as plain data, on its way from a job to Blender."""

from dataclasses import dataclass

from ...imaging.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Prop:
    """Metres, in the axes of `sphere`. `points` are measured from the `foot`, and each has a `uv` in the
    PNG `texture`. `quads` index them."""

    foot: Floats
    points: Floats
    quads: Ints
    uv: Floats
    texture: bytes
