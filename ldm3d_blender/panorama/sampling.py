"""Reading a panorama in any direction. It needs OpenCV, which `sphere` must do without."""

from typing import Any

from numpy.typing import NDArray

from ..imaging.arrays import PANORAMA
from ..imaging.resample import bilinear
from .sphere import pixel_coordinates


def sample(panorama: NDArray[Any], directions: NDArray[Any]) -> NDArray[Any]:
    """A panorama of up to four channels in the directions (..., 3), interpolated across its seam too."""
    return bilinear(panorama, *pixel_coordinates(directions, panorama.shape), PANORAMA)
