"""A ray-traced room with floorboards and skirting, with and without a cabinet and a table."""

from dataclasses import dataclass

import numpy as np

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.sphere import pixel_directions

EYE, LAMP = np.array([0, 0, 1.6]), np.array([0.4, -0.5, 2.6])
ROOM = np.array([(-2.6, -2.2, 0), (3.1, 2.9, 2.8)])
_LEGS = [((x, y, 0), (x + 0.07, y + 0.07, 0.7)) for x in (-2.0, -1.27) for y in (-1.2, -0.37)]
FURNITURE = {
    "cabinet": ((40, 70, 130), [((0.3, 2.2, 0), (1.3, 2.85, 1.0))]),
    "table": ((130, 35, 30), [((-2.0, -1.2, 0.7), (-1.2, -0.3, 0.78)), *_LEGS]),
}


@dataclass
class Furnished:
    rgbd: Rgbd
    distance: np.ndarray
    masks: dict


def _slabs(start, rays, box):
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.stack([(side - start) / rays for side in np.array(box)])
    return ends.min(axis=0), ends.max(axis=0)


def _entry(start, rays, box):
    near, far = _slabs(start, rays, box)
    return np.where((near.max(-1) < far.min(-1)) & (near.max(-1) > 0), near.max(-1), np.inf), near.argmax(-1)


def furnished(names=tuple(FURNITURE), rows=256, yaw=20, seed=0):
    """`yaw` is how many degrees to the left the room is turned."""
    random, (sin, cos) = np.random.default_rng(seed), (f(np.radians(yaw)) for f in (np.sin, np.cos))
    rays = pixel_directions(rows, 2 * rows) @ np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])
    distance = _slabs(EYE, rays, ROOM)[1].min(-1)
    _x, y, z = np.moveaxis(EYE + rays * distance[..., None], -1, 0)
    boards = random.uniform(0.8, 1.1, 64)[np.floor(y / 0.2).astype(int), None] * (165, 120, 75)
    walls = np.where(z[..., None] < 0.15, (240, 240, 235), (170, 185, 165))
    color, owner = np.where(z[..., None] < 1e-3, boards, walls), np.zeros(distance.shape, int)
    boxes = [(number, name, box) for number, name in enumerate(names, 1) for box in FURNITURE[name][1]]
    for number, name, box in boxes:
        entry, axis = _entry(EYE, rays, box)
        at = entry < distance
        distance[at], owner[at] = entry[at], number
        color[at] = np.array([0.8, 1, 1.2])[axis[at], None] * FURNITURE[name][0]
    points = EYE + rays * (distance[..., None] - 1e-3)
    light = 1.15 - 0.06 * np.linalg.norm(points - LAMP, axis=-1)
    for lamp in LAMP + np.array([(0.3, 0, 0), (-0.3, 0, 0), (0, 0.3, 0), (0, -0.3, 0)]):
        is_shaded = np.any([_entry(points, lamp - points, box)[0] < 1 for *_, box in boxes], axis=0)
        light *= 1 - 0.1 * is_shaded
    color = (color * light[..., None] + random.normal(0, 1, color.shape)).clip(0, 255).astype(np.uint8)
    rgbd = Rgbd(color, (distance / 10).astype(np.float32), DepthMeaning("linear", "dark", metres=10.0))
    return Furnished(rgbd, distance, {name: owner == number for number, name in enumerate(names, 1)})


def labels(room):
    return sum(number * mask for number, mask in enumerate(room.masks.values(), 1)).astype(np.uint16)


def look_at(mask):
    """Degrees right and up, of a pixel well inside the top half of the mask."""
    rows, columns = np.nonzero(mask)
    row = int(np.percentile(rows, 30))
    column = np.median(columns[rows == row])
    return (column + 0.5) * 180 / len(mask) - 180, 90 - (row + 0.5) * 180 / len(mask)
