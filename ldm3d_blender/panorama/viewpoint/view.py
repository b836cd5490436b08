"""A world drawn from a second eye, with what the first one saw of it: depth-image-based rendering."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import PANORAMA, Bytes, Doubles, Floats, Mask
from ...imaging.filters import dilate, erode
from ...imaging.resample import bilinear, nearest, resize_keeping_steps
from ..mesh.layered.depth_edges import STRONG_STEP
from ..mesh.rasterise import rasterise
from ..sampling import sample
from ..shape.distances import SKY_DISTANCE, sky_mask
from ..shape.stored import NEAREST
from ..sphere import direction, latitudes, longitudes, pixel_directions
from .flanks import behind_flanks
from .renders import depth_height
from .scenery import SEEN_HEIGHT, Scenery, ray_weights

Picture = TypeVar("Picture", bound=NDArray[Any])

# A pixel is badly stretched once it covers this many of its own, and this many of the model's.
MOST_STRETCH, MOST_BLUR = 3.0, 2.0
# A stretched surface that the first eye saw at a cosine under this is a sheet over a depth edge.
GRAZING = 0.15
# New depth may stand this far, as a share of the distance, before what the first eye saw through it.
_LEEWAY = 0.03
_STRIP = 256


@dataclass(frozen=True, eq=False)
class View:
    """On a level grid around the second eye, which is `move` metres from the first.

    distance    metres, with the mesh's fill where nothing was seen
    is_seen     the distance is that of a surface that the first eye saw
    is_fill     the colour is `fill`, and not the panorama's
    is_wanting  to be inpainted: hidden, perhaps covered by a thing's unseen side, or badly stretched
    seen        the first eye's disparity, on a level grid
    tilt        as in `Shape`, of the first panorama
    """

    move: Doubles
    distance: Floats
    is_seen: Mask
    is_fill: Mask
    is_wanting: Mask
    fill: Bytes
    seen: Floats
    tilt: Floats

    def save(self, path: Path) -> None:
        np.savez(path, **{each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, path: Path) -> "View":
        with np.load(path) as saved:
            return cls(**saved)

    def warped(self, picture: Picture) -> Picture:
        """The first eye's `picture`, (height, width, 3), from here. It is wrong wherever `is_fill`."""
        height, width = picture.shape[:2]
        disparity = resize_keeping_steps(np.reciprocal(self.distance), (height, width), PANORAMA, STRONG_STEP)
        move, source = self.move.astype(np.float32), np.ascontiguousarray(picture)
        result = picture.copy()
        for top in range(0, height, _STRIP):
            rows = slice(top, top + _STRIP)
            rays = direction(longitudes(width), latitudes(height)[rows, None])
            from_first = (rays + disparity[rows, :, None] * move) @ self.tilt
            result[rows] = sample(source, from_first)
        return result

    def with_new_depth(self, painted: Floats, eye_height: float) -> Floats:
        """`distance`, with the metres of `painted` where it is wanting, as far as both eyes can agree.

        A new surface may not lie behind one that was seen, in the space before one, or under the floor.
        """
        rays = pixel_directions(*self.distance.shape)[self.is_wanting]
        old = self.distance[self.is_wanting]
        to_floor = np.maximum(eye_height / (-rays[:, 2]).clip(1e-6), old)
        new = np.minimum(painted[self.is_wanting], np.where(self.is_seen[self.is_wanting], old, to_floor))
        from_first = rays * new[:, None] + self.move
        before = sample(dilate(self.seen), from_first)
        is_in_the_open = np.linalg.norm(from_first, axis=1) * before < 1 - _LEEWAY
        distance = self.distance.copy()
        distance[self.is_wanting] = np.where(is_in_the_open, old, new.clip(NEAREST, SKY_DISTANCE))
        return distance


def draw(scenery: Scenery, eye: Doubles, color_height: int) -> View:
    """The view from the point `eye`. It has no hole, because the mesh's back layer is whole."""
    height = depth_height(2 * max(color_height, len(scenery.seen)))
    mesh, corners, move = scenery.mesh, scenery.triangles - eye, eye - scenery.eye
    disparity, faces = rasterise(corners, height)
    distance = 1 / disparity.clip(1 / SKY_DISTANCE)
    rays = pixel_directions(height, 2 * height)
    is_fill = mesh.is_fill[faces]
    fill = np.zeros((*faces.shape, 3), np.uint8)
    if is_fill.any():
        fill[is_fill] = _fill_colors(mesh.fill, mesh.uv, corners, faces[is_fill], rays[is_fill])

    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    # How far each eye is from a triangle's plane. Over the distance to a point, that is a cosine.
    second = np.einsum("ij,ij->i", normals, corners[:, 0])
    first = second + normals @ move
    reach = np.linalg.norm(rays * distance[..., None] + move.astype(np.float32), axis=-1)
    turned = (second / np.where(first, first, np.inf)).astype(np.float32)[faces] * reach / distance
    stretch = reach / distance * np.maximum(turned, 1)
    is_stretched = stretch > max(MOST_STRETCH, MOST_BLUR * color_height / SEEN_HEIGHT)
    is_sheet = (stretch > MOST_STRETCH) & (abs(first).astype(np.float32)[faces] < GRAZING * reach)
    is_seen = ~(is_fill | is_sheet) & (turned > 0)

    flanks = behind_flanks(scenery.seen, move, nearest(disparity, len(scenery.seen)))
    # Lone stretched triangles are the mesh's noise. The rim takes in the colours that mix at an outline.
    is_wanting = dilate(~is_seen | nearest(flanks, height) | dilate(erode(is_stretched, 2), 2))
    distance[sky_mask(distance)] = SKY_DISTANCE
    return View(move, distance, is_seen, is_fill, is_wanting, fill, scenery.seen, mesh.tilt)


def patched(picture: Picture, patch: Picture, where: Mask) -> Picture:
    """A copy of `picture` with `patch` inside the mask. Each of the three may have its own size."""
    result = picture.copy()
    np.copyto(result, nearest(patch, len(picture)), where=nearest(where, len(picture))[..., None])
    return result


def _fill_colors(fill: Any, uv: Floats, corners: Doubles, faces: NDArray[Any], rays: Floats) -> Bytes:
    weights = ray_weights(corners[faces], rays)
    u, v = np.einsum("ij,ijk->ki", weights / weights.sum(axis=1, keepdims=True), uv.reshape(-1, 3, 2)[faces])
    return np.asarray(bilinear(fill, u % 1 * fill.shape[1], (1 - v) * len(fill), PANORAMA), np.uint8)
