"""Requests for reading a user's pictures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...settings import ImportSettings
from . import Request


@dataclass(frozen=True)
class Import(Request):
    """`files` are absolute paths: one picture, a picture and its depth, or six cube faces.
    `flat` says when the result is a flat picture and not a panorama."""

    files: list[str]
    settings: ImportSettings
    flat: Literal["never", "allowed", "always"]
    output: Path
