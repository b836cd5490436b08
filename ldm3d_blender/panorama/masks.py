"""Regions of a panorama: equirectangular float32 pictures in which 1 means change and 0 means keep."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import UserError
from ..imaging.arrays import Floats, Ints, Mask
from ..imaging.filters import smoothstep
from .sphere import latitudes, pixel_directions

HEIGHT = 512
# JPEG leaves this much dirt on black and on white.
DIRT = 0.06


def view_mask(forward: Floats, degrees: float) -> Floats:
    """The disc `degrees` across, about the direction `forward`, (3,), in the panorama's own axes."""
    along = pixel_directions(HEIGHT, 2 * HEIGHT) @ (np.asarray(forward) / np.linalg.norm(forward))
    # However narrow the view, the pixel at its centre is in it.
    return np.asarray(along >= min(np.cos(np.radians(min(degrees, 360) / 2)), along.max()), np.float32)


def read_mask(path: Path) -> Floats:
    """Light paint on black, paint of any colour on transparency, or a hole erased in a picture."""
    try:
        with Image.open(path) as picture:
            is_deep = picture.mode.startswith("I")
            levels = np.asarray(picture if is_deep else picture.convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise UserError(f"Cannot read the mask {path}.", "Choose a PNG, white where to repaint.") from error
    if is_deep:
        mask = np.asarray(levels / 65535, np.float32)
    else:
        mask = _painted(levels[..., :3].max(axis=-1) / np.float32(255), levels[..., 3] / np.float32(255))
    return ((mask - DIRT) / (1 - 2 * DIRT)).clip(0, 1)


def _painted(light: Floats, alpha: Floats) -> Floats:
    solid = light[alpha > 0.5]
    is_white = solid > 1 - DIRT
    if alpha.min() > 0.5 or (is_white.any() and (is_white | (solid < DIRT)).mean() > 0.8):
        return light * alpha
    return alpha if solid.size < alpha.size / 2 else 1 - alpha


def feathered(mask: Floats, degrees: float) -> Floats:
    """With a rim that fades out over `degrees` on the sphere, so across the seam and the poles too."""
    if degrees == 0:
        return mask
    reach = np.radians(degrees)
    return np.maximum(mask, smoothstep(_angles_to(mask >= 0.5, reach), reach, 0))


def _angles_to(region: Mask, reach: float) -> Floats:
    """Radians from each pixel to the region; beyond `reach`, only known to be more than that."""
    height, width = region.shape
    columns = np.arange(2 * width)

    def since_region(rows: Mask) -> Ints:
        last = np.maximum.accumulate(np.where(np.tile(rows, 2), columns, -width), axis=1)
        return np.asarray((columns - last)[:, width:])

    gaps = np.minimum(since_region(region), since_region(region[:, ::-1])[:, ::-1])
    # The haversine formula, which splits an angle into a part along a row and a part across rows.
    along = (np.sin(gaps * np.pi / width) ** 2).astype(np.float32)
    latitude = latitudes(height)[:, None]
    nearest = np.ones(region.shape, np.float32)
    rows = int(reach / np.pi * height) + 1
    for row in np.flatnonzero(region.any(axis=1)):
        near = slice(max(row - rows, 0), row + rows + 1)
        across = np.sin((latitude[near] - latitude[row]) / 2) ** 2
        levels = np.cos(latitude[near]) * np.cos(latitude[row])
        nearest[near] = np.minimum(nearest[near], across + levels * along[row])
    return np.asarray(2 * np.arcsin(np.sqrt(nearest)))
