"""A thing in a panorama as a mesh of its own. Only the side that was seen is real; the back is inflated."""

import io

import cv2
import numpy as np
from PIL import Image

from ...errors import UserError
from ...imaging.arrays import Bytes, Floats, Ints, Mask
from ...imaging.color import quantise
from ...imaging.fill import push_pull
from ...imaging.filters import despeckle
from ...imaging.resample import bilinear
from ..corrections.fitting import unit
from ..sampling import sample
from ..shape.distances import Shape, sky_mask
from ..shape.outlines import with_legs
from ..sphere import pixel_directions, pixel_indices
from .prop import Prop
from .views import WideView

# Vertices across the view, and the most texels.
GRID, MOST_TEXELS = 96, 2048
# Degrees inside the outline over which depth and colour are partly the background's.
RIM = 0.5
# Metres above the floor: what comes this low stands on it.
STANDS = 0.15
# Metres that a rug or a painting keeps from the surface behind it, so that the two do not flicker.
CLEAR = 0.015


def lifted(color: Bytes, shape: Shape, mask: Mask) -> Prop:
    """`mask` is a panorama of any size."""
    mask = with_legs(mask.astype(np.uint16), color) > 0
    if not mask.any():
        raise _nothing_solid()
    view = WideView.around(pixel_directions(*mask.shape)[mask], spare=1.05, narrowest=4)
    rays = view.rays(GRID)
    cover = sample(mask.astype(np.float32), rays)
    distance = shape.distance[pixel_indices(rays, shape.distance.shape)]
    core = _core((cover > 0.5) & ~sky_mask(distance), view)
    if not len(quads := _quads(cover > 0.5)) or not core.any():
        raise _nothing_solid()
    low, high = np.percentile(distance[core], [1, 97]).tolist()
    distance = despeckle(push_pull(distance.clip(low, high), core, "none"), 2) - CLEAR

    uv = _on_outline(cover)
    front = unit(bilinear(rays, *np.moveaxis(uv * GRID, -1, 0))) * distance[..., None] @ shape.tilt.T
    front[..., 2] = (front[..., 2] + shape.eye_height).clip(CLEAR)
    # A circular profile over the distance from the outline, as a balloon has.
    is_inner = cv2.erode(
        np.isin(np.arange(GRID**2), quads).reshape(GRID, GRID).astype(np.uint8), np.ones((3, 3))
    )
    inset = cv2.distanceTransform(is_inner, cv2.DIST_L2, 3)
    thickness = np.sqrt(inset * (2 * inset.max() - inset)) * np.radians(view.degrees) / GRID * distance
    back = front + unit(rays @ shape.tilt.T) * thickness[..., None] / 2
    back[..., 2] = back[..., 2].clip(0)

    # The two sides share their outline.
    mirrored = np.where(inset.ravel()[quads] > 0, quads + GRID**2, quads)[:, ::-1]
    faces = np.vstack([quads, mirrored[(mirrored >= GRID**2).any(axis=1)]])
    used, faces = np.unique(faces, return_inverse=True)
    points = np.vstack([front, back]).reshape(-1, 3)[used]
    lowest = float(points[:, 2].min())
    foot = np.append((points.min(axis=0) + points.max(axis=0))[:2] / 2, lowest * (lowest > STANDS))
    uv = uv.reshape(-1, 2)[used % GRID**2] * (1, -1) + (0, 1)
    return Prop(foot, points - foot, faces.reshape(-1, 4), uv, _texture(color, mask, view))


def _nothing_solid() -> UserError:
    return UserError("There is nothing solid in the region.", "Select an object.")


def _quads(inside: Mask) -> Ints:
    """(count, 4) indices into the grid, of the cells with a corner inside. They face the eye."""
    index = np.arange(GRID**2).reshape(GRID, GRID)
    cells = np.dstack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]]).reshape(-1, 4)
    return np.asarray(cells[inside.ravel()[cells].any(axis=1)])


def _on_outline(cover: Floats) -> Floats:
    """Each vertex's place in the view. Those just outside move in to the outline, which smooths its steps."""
    places = (np.dstack(np.meshgrid(np.arange(GRID), np.arange(GRID))) + 0.5).astype(np.float32) / GRID
    weight = (cover > 0.5).astype(np.float32)
    total = cv2.GaussianBlur(np.dstack([places * weight[..., None], weight]), (5, 5), 0.9)
    pulled = places + 0.6 * (total[..., :2] / total[..., 2:].clip(1e-6) - places)
    return np.asarray(np.where(total[..., 2:] > 0, pulled, places), np.float32)


def _core(inside: Mask, view: WideView) -> Mask:
    """Without the rim, unless that is all of it."""
    inset = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(inside & (inset >= min(RIM * len(inside) / view.degrees, inset.max() / 2)))


def _texture(color: Bytes, mask: Mask, view: WideView) -> bytes:
    """A PNG, with the thing's own colour carried past its outline."""
    side = int(np.clip(2 ** np.ceil(np.log2(len(color) * view.degrees / 180)), 64, MOST_TEXELS))
    photo, inside = view.photo(color, side), sample(mask.astype(np.float32), view.rays(side)) > 0.9
    picture = np.dstack([push_pull(each, inside, "none") for each in np.moveaxis(photo, -1, 0)])
    Image.fromarray(quantise(picture)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
