"""A world drawn from a second eye, with what the first one saw of it: depth-image-based rendering."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...imaging.arrays import PANORAMA, Bytes, Doubles, Floats, Mask
from ...imaging.filters import dilate, erode, shifted
from ...imaging.resample import bilinear, nearest, resize_keeping_steps
from ..mesh.layered.depth_edges import STRONG_STEP
from ..mesh.rasterise import rasterise
from ..rgbd import Rgbd
from ..sampling import sample
from ..shape.distances import SKY_DISTANCE, sky_mask
from ..shape.stored import NEAREST
from ..sphere import direction, latitudes, longitudes, pixel_directions, pixel_indices
from .occlusion_volumes import occlusion_volumes
from .raycast_mesh import SEEN_HEIGHT, RaycastMesh, ray_weights
from .renders import depth_height

Picture = TypeVar("Picture", bound=NDArray[Any])

# A pixel is badly stretched once it covers this many of its own, and this many of the model's.
MOST_STRETCH, MOST_BLUR = 3.0, 2.0
# A stretched surface that the first eye saw at a cosine under this is a sheet over a depth edge.
GRAZING = 0.15
# Estimated depth gives floor and walls their true shape, but not furniture, which looks smeared once a new
# view distorts it this much. It is over this many metres up, and leans by more than this sine.
MOST_DISTORTION, _OFF_FLOOR, _LEANING = 1.4, 0.08, 0.1
# New depth may stand this far, as a share of the distance, before what the first eye saw through it.
_LEEWAY = 0.03
_STRIP = 256


@dataclass(frozen=True, eq=False)
class View:
    """On a level grid around the second eye, which is `move` metres from the first.

    distance    metres, with the mesh's fill where nothing was seen
    is_seen     the distance is that of a surface that the first eye saw
    is_fill     the colour is `fill`, and not the panorama's
    inpaint_mask  to be inpainted: hidden, perhaps covered by a thing's unseen side, stretched or smeared
    seen        the first eye's disparity, on a level grid
    tilt        as in `Shape`, of the first panorama
    """

    move: Doubles
    distance: Floats
    is_seen: Mask
    is_fill: Mask
    inpaint_mask: Mask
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
        """`distance`, with the metres of `painted` in the inpaint mask, as far as both eyes can agree.

        A new surface may not lie behind one that was seen, in the space before one, or under the floor.
        """
        rays = pixel_directions(*self.distance.shape)[self.inpaint_mask]
        old = self.distance[self.inpaint_mask]
        to_floor = np.maximum(eye_height / (-rays[:, 2]).clip(1e-6), old)
        new = np.minimum(painted[self.inpaint_mask], np.where(self.is_seen[self.inpaint_mask], old, to_floor))
        from_first = rays * new[:, None] + self.move
        before = sample(dilate(self.seen), from_first)
        is_in_the_open = np.linalg.norm(from_first, axis=1) * before < 1 - _LEEWAY
        distance = self.distance.copy()
        distance[self.inpaint_mask] = np.where(is_in_the_open, old, new.clip(NEAREST, SKY_DISTANCE))
        return distance


def draw(world: RaycastMesh, eye: Doubles, source: Rgbd) -> View:
    """The view from the point `eye`. It has no hole, because the mesh's back layer is whole."""
    color_height = len(source.color)
    height = depth_height(2 * max(color_height, len(world.seen)))
    mesh, corners, move = world.mesh, world.triangles - eye, eye - world.eye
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
    from_first = rays * distance[..., None] + move.astype(np.float32)
    reach = np.linalg.norm(from_first, axis=-1)
    turned = (second / np.where(first, first, np.inf)).astype(np.float32)[faces] * reach / distance
    stretch = reach / distance * np.maximum(turned, 1)
    is_stretched = stretch > max(MOST_STRETCH, MOST_BLUR * color_height / SEEN_HEIGHT)
    is_sheet = (stretch > MOST_STRETCH) & (abs(first).astype(np.float32)[faces] < GRAZING * reach)
    is_captured = faces >= len(corners) - mesh.true_fill
    is_seen = (~(is_fill | is_sheet) & (turned > 0)) | is_captured
    is_stretched &= ~is_captured
    if source.meaning.kind == "estimated":
        is_guess = _is_furniture(world, from_first, normals[:, 2][faces], source.objects)
        is_stretched |= is_guess & (_distortion(from_first / reach[..., None]) > MOST_DISTORTION)

    behind_sides = occlusion_volumes(world.seen, move, nearest(disparity, len(world.seen)))
    # Lone stretched triangles are the mesh's noise. The rim takes in the colours that mix at an outline.
    inpaint_mask = dilate(
        ~is_seen | (nearest(behind_sides, height) & ~is_captured) | dilate(erode(is_stretched, 2), 2)
    )
    distance[sky_mask(distance)] = SKY_DISTANCE
    return View(move, distance, is_seen, is_fill, inpaint_mask, fill, world.seen, mesh.tilt)


def _is_furniture(
    world: RaycastMesh, from_first: Floats, upward: Doubles, objects: NDArray[Any] | None
) -> Mask:
    """What is labelled as an object, or lies below the eye and is neither floor nor wall."""
    rise = from_first[..., 2]
    is_thing = (rise < 0) & (rise > _OFF_FLOOR - world.eye[2]) & (abs(upward) > _LEANING)
    if objects is not None:
        is_thing |= objects[pixel_indices(from_first @ world.mesh.tilt, objects.shape)] > 0
    return np.asarray(is_thing)


def _distortion(toward: Floats) -> Floats:
    """The ratio of the axes of the ellipse that a small circle becomes, by a panorama of unit vectors."""
    across = (shifted(toward, 0, 1) - toward) / np.cos(latitudes(len(toward)))[:, None, None]
    down = np.gradient(toward, axis=0)
    area = np.linalg.norm(np.cross(across, down), axis=-1).clip(1e-12)
    # Half of the ratio plus its reciprocal.
    mean = ((across**2 + down**2).sum(axis=-1) / (2 * area)).clip(1)
    return np.asarray(mean + np.sqrt(mean**2 - 1))


def patched(picture: Picture, patch: Picture, where: Mask) -> Picture:
    """A copy of `picture` with `patch` inside the mask. Each of the three may have its own size."""
    result = picture.copy()
    np.copyto(result, nearest(patch, len(picture)), where=nearest(where, len(picture))[..., None])
    return result


def _fill_colors(fill: Any, uv: Floats, corners: Doubles, faces: NDArray[Any], rays: Floats) -> Bytes:
    weights = ray_weights(corners[faces], rays)
    u, v = np.einsum("ij,ijk->ki", weights / weights.sum(axis=1, keepdims=True), uv.reshape(-1, 3, 2)[faces])
    return np.asarray(bilinear(fill, u % 1 * fill.shape[1], (1 - v) * len(fill), PANORAMA), np.uint8)
