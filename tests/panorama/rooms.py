"""Small ray-traced places whose true distances are known, and their depth in the forms that people bring.

color, distance = room(seed).render(256)     # sRGB bytes, and metres with infinity for the sky
rgbd = metric_rgbd(*park(seed).render(256))
"""

from dataclasses import dataclass

import numpy as np

from ldm3d_blender.panorama.rgbd import DepthMeaning, Rgbd
from ldm3d_blender.panorama.shape.distances import SKY_DISTANCE, Shape
from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes, pixel_directions


@dataclass(frozen=True)
class Block:
    low: tuple
    high: tuple

    def hit(self, eye, rays):
        planes = (np.array([self.low, self.high]) - eye)[:, None] / rays
        entry, exit_ = planes.min(axis=0).max(axis=-1), planes.max(axis=0).min(axis=-1)
        return np.where((entry > 0) & (entry <= exit_), entry, np.inf)


@dataclass(frozen=True)
class Ball:
    centre: tuple
    radius: float

    def hit(self, eye, rays):
        offset = np.array(self.centre) - eye
        along = rays @ offset
        half_chord = self.radius**2 - (offset @ offset - along**2)
        return np.where((half_chord > 0) & (along > 0), along - np.sqrt(abs(half_chord)), np.inf)


@dataclass(frozen=True)
class Place:
    shapes: tuple

    def trace(self, eye, rays):
        """sRGB bytes and metres along unit `rays`, (..., 3), from the point `eye`."""
        eye, flat = np.asarray(eye, float), rays.reshape(-1, 3).astype(float)
        flat[flat == 0] = 1e-12
        hits = np.stack([shape.hit(eye, flat) for shape in self.shapes])
        distance = hits.min(axis=0)
        is_sky = np.isinf(distance)
        points = eye + flat * np.where(is_sky, 0, distance)[:, None]
        paints = np.random.default_rng(0).uniform(60, 210, (len(self.shapes), 3))
        color = paints[hits.argmin(axis=0)] + 18 * np.sin(5 * points).sum(axis=-1, keepdims=True) / 3
        color[is_sky] = np.array([190, 210, 240]) - flat[is_sky, 2:] * [110, 80, 15]
        color = color.clip(0, 255).round().astype(np.uint8)
        return color.reshape(rays.shape), distance.astype(np.float32).reshape(rays.shape[:-1])

    def render(self, width=256, eye_height=EYE_HEIGHT, tilt=None):
        """The panorama of a camera whose pixel directions point along `tilt @ direction`."""
        rays = pixel_directions(width // 2, width)
        return self.trace((0, 0, eye_height), rays if tilt is None else rays @ tilt.T)


def _standing(rng, reach, half_width, height):
    angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(*reach)
    x, y = radius * np.sin(angle), radius * np.cos(angle)
    return Block((x - half_width, y - half_width, 0), (x + half_width, y + half_width, height))


def room(seed=0, furniture=4, size=(3.0, 5.0), ceiling=2.7):
    """Four walls, each `size` metres off, with cupboards, a column and a hanging lamp if furnished."""
    rng = np.random.default_rng(seed)
    west, east, south, north = rng.uniform(*size, 4)
    big = 2 * size[1]
    shapes = [
        Block((-big, -big, -1), (big, big, 0)),
        Block((-big, -big, ceiling), (big, big, ceiling + 1)),
        Block((-big, -big, 0), (-west, big, ceiling)),
        Block((east, -big, 0), (big, big, ceiling)),
        Block((-big, -big, 0), (big, -south, ceiling)),
        Block((-big, north, 0), (big, big, ceiling)),
    ]
    shapes += [_standing(rng, (1.9, 2.7), 0.35, rng.uniform(0.5, 1.1)) for _ in range(furniture)]
    if furniture:
        shapes += [_standing(rng, (1.8, 2.6), 0.15, ceiling), Ball((1.2, 1.7, 2.1), 0.22)]
    return Place(tuple(shapes))


def park(seed=0, trees=5, houses=3):
    """Open ground under the sky, with trees and houses."""
    rng = np.random.default_rng(seed)
    shapes = [Block((-40, -40, -1), (40, 40, 0))]
    shapes += [_standing(rng, (12, 20), 3, rng.uniform(4, 9)) for _ in range(houses)]
    for _ in range(trees):
        trunk = _standing(rng, (3, 9), 0.18, 3.5)
        shapes += [trunk, Ball((trunk.low[0] + 0.18, trunk.low[1] + 0.18, 4.2), 1.2)]
    return Place(tuple(shapes))


def tilted(degrees):
    """A rotation about the X axis, for a camera that is not level."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], np.float32)


def stretched(values):
    return ((values - values.min()) / np.ptp(values)).astype(np.float32)


def millimetres(distance):
    """16-bit levels, 0 for the sky."""
    return np.where(np.isinf(distance), 0, distance * 1000).round().clip(0, 65535).astype(np.uint16)


def disparity(distance):
    return stretched(1 / distance)


def estimated(distance, seam=0.05):
    """Like a photo depth model on a whole panorama: linear in latitude on the floor, constant up a wall,
    and `seam` brighter at the right edge than the left."""
    reach = distance * np.cos(latitudes(len(distance)))[:, None]
    return stretched(np.arctan(EYE_HEIGHT / reach) + seam * np.linspace(0, 1.5, distance.shape[1]))


def metric_rgbd(color, distance):
    meaning = DepthMeaning("linear", "dark", metres=65.535, zero="sky")
    return Rgbd(color, millimetres(distance) / np.float32(65535), meaning)


def distance_map(distance):
    """The exact distances as `to_metres` would give them."""
    return Shape(np.minimum(distance, np.float32(SKY_DISTANCE)))


def heights(distances):
    """Each pixel's height in the world, in metres."""
    up = pixel_directions(*distances.distance.shape) @ distances.tilt[2]
    return distances.eye_height + distances.distance * up


def misplaced(found, true, tolerance=0.1):
    """The share of the sphere whose distance is off by over `tolerance`; all beyond 30 m is alike."""
    is_off = abs(np.minimum(found, 30) / np.minimum(true, 30) - 1) > tolerance
    return np.average(is_off.mean(axis=1), weights=np.cos(latitudes(len(true))))
