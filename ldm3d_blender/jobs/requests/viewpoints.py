"""Requests for a panorama from another spot of a world. They share the folder `draft`."""

from dataclasses import dataclass
from pathlib import Path

from . import Request

# In the draft: the panorama folder that was drawn, and where it is to be inpainted.
DRAWN, MASK = "drawn", "mask.png"


@dataclass(frozen=True)
class DrawViewpoint(Request):
    """`mesh` is the layered mesh of the panorama `source`. The spot is in metres from under its eye.

    Answered with the fact "wanting": the share of the view that is to be inpainted.
    """

    source: Path
    mesh: Path
    right: float
    ahead: float
    draft: Path


@dataclass(frozen=True)
class FinishViewpoint(Request):
    """`painted` is the drawn panorama after inpainting, if there was any."""

    source: Path
    draft: Path
    painted: Path | None
    output: Path
