"""Writing large PNGs. OpenCV does so twice as fast as Pillow, which tries every filter on every row."""

from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

_TO_OPENCVS_ORDER = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def encode_png(levels: NDArray[Any]) -> bytes:
    """8 or 16 bits: (height, width) grey, or (height, width, 3 or 4) RGB or RGBA."""
    if levels.ndim == 3:
        levels = cv2.cvtColor(levels, _TO_OPENCVS_ORDER[levels.shape[2]])
    return cv2.imencode(".png", levels)[1].tobytes()


def write_png(levels: NDArray[Any], file: Path) -> None:
    # Not imwrite, which cannot spell every path on Windows, and does not say why it failed.
    file.write_bytes(encode_png(levels))
