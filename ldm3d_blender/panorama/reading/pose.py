"""Levelling a panorama whose camera recorded its own tilt."""

import cv2
import numpy as np

from ..sphere import direction, latitudes, longitudes, pixel_coordinates
from .picture import STRIP, Picture, as_opencv


def levelled(picture: Picture, pitch: float, roll: float, interpolation: int) -> Picture:
    """As a level camera would have seen it. The angles are GPano's, in degrees: on the axes of `sphere`,
    a ray's true direction is Rx(pitch) Ry(roll) times its direction in the picture."""
    about_x, about_y = (cv2.Rodrigues(np.radians(each))[0] for each in ([pitch, 0.0, 0.0], [0.0, roll, 0.0]))
    turn, source = (about_x @ about_y).astype(np.float32), as_opencv(picture.values)
    result, (height, width) = np.empty_like(source), source.shape[:2]
    for top in range(0, height, STRIP):
        rays = direction(longitudes(width), latitudes(height)[top : top + STRIP, None])
        x, y = pixel_coordinates(rays @ turn, source.shape)
        # Only the sides wrap, so the kernel is kept clear of the top and the bottom.
        y = (y - 0.5).clip(1, height - 2)
        strip = cv2.remap(source, x - 0.5, y, interpolation, borderMode=cv2.BORDER_WRAP)
        result[top : top + STRIP] = np.atleast_3d(strip)
    return picture.with_values(result)
