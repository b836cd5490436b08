"""The stored object in a direction. Blender does this itself, so it needs no OpenCV."""

import numpy as np

from ...errors import UserError
from ...imaging.arrays import Floats, Labels, Mask
from ..sphere import direction, pixel_indices


def ray_toward(right: float, up: float) -> Floats:
    """From degrees."""
    if not (abs(right) <= 360 and abs(up) <= 90):
        raise UserError("The look is out of range.", "Give degrees: right within ±360, and up within ±90.")
    return direction(np.radians(right), np.radians(up))


def stored_object(objects: Labels | None, ray: Floats) -> Mask | None:
    if objects is None or not (number := objects[pixel_indices(ray, objects.shape)]):
        return None
    return np.asarray(objects == number)
