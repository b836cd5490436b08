"""Requests for the pictures of an export."""

from dataclasses import dataclass
from pathlib import Path

from . import Request


@dataclass(frozen=True)
class Picture:
    """`source` becomes the JPEG `target`, at most `side` pixels across.

    `shadows` is an .npz of the `corners` and `uv` that the picture lies on, and of all the `props`
    that darken it, whose triangles end at `ends`.
    """

    source: Path
    side: int
    shadows: Path | None
    target: Path


@dataclass(frozen=True)
class EncodePictures(Request):
    """A world has at most two."""

    first: Picture
    second: Picture | None = None
