"""Reading the pictures that people bring."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import UserError
from ..settings import ImportSettings
from .rgbd import DepthMeaning, Origin, Rgbd


@dataclass(frozen=True)
class Source:
    path: Path
    pixels: Path | None = None


@dataclass(frozen=True)
class Reading:
    rgbd: Rgbd
    summary: str
    has_depth: bool = True


def needs_blender(path: Path) -> bool:
    return path.suffix.lower() in (".exr", ".hdr")


def check_size(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} does not exist.", "Check the name.")


def read_panorama(color: Source, depth: Source | None, settings: ImportSettings) -> Reading:
    picture = np.asarray(Image.open(color.path).convert("RGB"))
    values = np.asarray(Image.open((depth or color).path).convert("F"))
    values = values / np.float32(255 if values.max() <= 255 else 65535)
    meaning = DepthMeaning()
    if np.median(values[-1]) < np.median(values[len(values) // 2]):
        meaning = DepthMeaning("linear", "dark", 65.535, "sky")
    return Reading(Rgbd(picture, values, meaning, Origin(title=color.path.stem)), f"Depth is {meaning.kind}.")


def read_pair(color: Source, depth: Source | None, settings: ImportSettings) -> Reading:
    return read_panorama(color, depth, settings)
