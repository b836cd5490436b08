"""Ray-traced interiors with the straight edges of real ones, and depth with a model's errors.

color, distance = living_room(seed).render(512)
rgbd = Rgbd(color, misjudged(distance, seed))
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ldm3d_blender.panorama.sphere import EYE_HEIGHT, latitudes, longitudes, pixel_directions
from tests.panorama.rooms import Ball, Block, stretched

CEILING = 2.9
BED_HEIGHT = 0.55


@dataclass(frozen=True)
class Drum:
    """The inside of an upright cylinder."""

    centre: tuple
    radius: float

    def hit(self, eye, rays):
        offset, level = eye[:2] - self.centre, (rays[:, :2] ** 2).sum(axis=1)
        along = rays[:, :2] @ offset
        return (np.sqrt(along**2 - level * (offset @ offset - self.radius**2)) - along) / level


@dataclass(frozen=True)
class Interior:
    """Shapes that are tiled and lit by their slope, turned `yaw` radians about the eye."""

    shapes: tuple
    yaw: float = 0
    sky: tuple = (235, 238, 242)

    def render(self, width=512):
        """sRGB bytes, and metres with infinity for the sky."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        rays = pixel_directions(width // 2, width) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        eye = np.array([0, 0, EYE_HEIGHT])
        hits = np.stack([shape.hit(eye, rays.reshape(-1, 3)) for shape in self.shapes])
        distance = hits.min(axis=0).reshape(rays.shape[:2])
        points = eye + rays * np.minimum(distance, 99)[..., None]
        paints = np.random.default_rng(0).uniform(70, 190, (len(self.shapes), 3))
        color = paints[hits.argmin(axis=0)].reshape(rays.shape)
        is_boxy = np.array([isinstance(each, Block) for each in self.shapes])[hits.argmin(axis=0)]
        tiles = np.floor(points / 1.1 + 0.37).sum(axis=-1) % 2 * is_boxy.reshape(distance.shape)
        normals = np.cross(*np.gradient(points, axis=(0, 1)))
        light = abs(normals) @ [0.85, 0.7, 1] / np.linalg.norm(normals, axis=-1).clip(1e-12)
        color *= (light.clip(0, 1) * (1 - 0.12 * tiles))[..., None]
        color[np.isinf(distance)] = self.sky
        color = cv2.GaussianBlur(color, (0, 0), 0.7)
        return color.round().astype(np.uint8), distance.astype(np.float32)

    def labels(self, things, width=512):
        """The label picture of `things`, each of which is some of the shapes."""
        seen = self.render(width)[1]
        alone = (replace(self, shapes=tuple(each)).render(width)[1] for each in things)
        return sum((n * ((each == seen) & np.isfinite(seen)) for n, each in enumerate(alone, 1)), 0).astype(
            np.uint16
        )

    def with_shapes(self, *shapes):
        return replace(self, shapes=(*self.shapes, *shapes))


FLOOR, ROOF = Block((-9, -9, -1), (9, 9, 0)), Block((-9, -9, CEILING), (9, 9, CEILING + 1))


def living_room(seed=0, window=None):
    """A bed against the east wall, a cupboard and a table. `window` is the half width of one to the north."""
    rng = np.random.default_rng(seed)
    west, east, south, north = rng.uniform((2.2, 3.2, 2.2, 2.4), 4)
    shapes = [
        FLOOR,
        Block((-9, -9, CEILING), (9, north + 0.1, CEILING + 0.1)),
        Block((-9, -9, 0), (-west, north, CEILING)),
        Block((east, -9, 0), (9, north, CEILING)),
        Block((-9, -9, 0), (9, -south, CEILING)),
        Block((east - 2, -0.9, 0), (east, 0.8, BED_HEIGHT)),
        Block((-west, -1.2, 0), (-west + 0.6, 0.1, 1.2)),
        Block((-0.9, -south + 0.3, 0), (0.4, -south + 1, 0.75)),
    ]
    half = window or 0
    panes = [
        (-9, 0, -half, CEILING),
        (half, 0, 9, CEILING),
        (-half, 0, half, 0.9),
        (-half, 2.4, half, CEILING),
    ]
    for left, bottom, right, top in panes if window else [(-9, 0, 9, CEILING)]:
        shapes.append(Block((left, north, bottom), (right, north + 0.1, top)))
    return Interior(tuple(shapes), rng.uniform(0, 2 * np.pi))


def on_legs(low, high, leg=0.03):
    """A block, first, and a leg under each of its corners."""
    xs, ys = ((low[axis], high[axis] - 2 * leg) for axis in (0, 1))
    return Block(low, high), *(Block((x, y, 0), (x + 2 * leg, y + 2 * leg, low[2])) for x in xs for y in ys)


def round_room(centre=(0.4, -0.3), radius=3.5):
    """With a tiled floor and ceiling and a square table, so that the picture has axes."""
    return Interior((FLOOR, ROOF, Drum(centre, radius), Block((1.4, 0.5, 0), (2.2, 1.5, 0.7))))


def cave(seed=0):
    """Boulders all round and overhead."""
    rng = np.random.default_rng(seed)
    ways = pixel_directions(5, 10)[:3].reshape(-1, 3) + rng.normal(0, 0.08, (30, 3))
    centres = ways / np.linalg.norm(ways, axis=1, keepdims=True) * rng.uniform(6.5, 7.5, (30, 1))
    return Interior((Ball((0, 0, -900), 900), Drum((0, 0), 7), *(Ball(tuple(each), 3.4) for each in centres)))


def _waves(shape, rng, degrees=50):
    """A smooth random field with a spread of 1, which fades toward the poles and does not wrap."""
    field = cv2.resize(
        rng.normal(size=(180 // degrees + 1, 360 // degrees)), shape[::-1], None, 0, 0, cv2.INTER_CUBIC
    )
    return field / field.std() * np.cos(latitudes(shape[0]))[:, None]


def _softened(values):
    return cv2.GaussianBlur(values, (0, 0), values.shape[1] / 700)


def misjudged(distance, seed=0):
    """As a photo model might see a whole panorama: values are bent, wavy, soft, and apart at the seam, and
    walls are rounded toward their mean."""
    foot = np.arctan2(EYE_HEIGHT, distance * np.cos(latitudes(len(distance)))[:, None])
    foot += 0.3 * (cv2.blur(foot, (foot.shape[1] // 6, 1)) - foot).clip(-0.1, 0.1)
    foot = foot**0.9 * np.exp(0.07 * _waves(foot.shape, np.random.default_rng(seed)))
    return stretched(_softened(foot + 0.01 * longitudes(foot.shape[1])))


def wavy_disparity(distance, seed=0, error=0.1):
    """1 / metres as a 360° network might give it."""
    waves = _waves(distance.shape, np.random.default_rng(seed + 100), 30)
    return _softened(np.exp(error * waves) / distance).astype(np.float32)
