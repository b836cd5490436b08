"""Finding the surface that a guide stands for, by moving a copy of the guide onto the shape.

Each flat or smoothly curved patch of the guide finds its own surface. The patches stay joined, so a wall's
pixels are known as wall even where the guide, with that wall moved, now shows its ceiling.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ...imaging.arrays import PANORAMA, Doubles, Floats, Ints
from ...imaging.fill import push_pull
from ...imaging.filters import blur
from ...imaging.resample import BILINEAR, nearest, resize
from ..mesh.rasterise import rasterise
from .fitting import LEAST_SAMPLES, Samples, dominant_surface, refined, unit

# Faces that meet at a sharper angle are different patches, and a surface turned farther is not a patch's.
CREASE, FACING = np.radians(25), np.radians(40)
# A guide takes hold of a surface within this factor of its own distance, and prefers a nearer one.
REACH, PREFERENCE = np.log(2), 0.4
# A surface may bulge as a polynomial of this degree does. Sharper relief is something that hangs on it.
BULGE_DEGREE, BULGE_RIDGE = 4, 1e-5
# The most relief that is taken for noise, as a share of the distance.
ROUGHEST = 0.03
_MOST_PATCHES = 200


@dataclass(frozen=True, eq=False)
class Registration:
    """In each pixel: the disparity of the guide and of the surface that it stands for, or 0 where either
    is not seen; and how rough that surface is, as a share of its distance."""

    guide: Floats
    surface: Floats
    roughness: Floats


def register(triangles: Doubles, distance: Floats) -> Registration | None:
    """`triangles` are measured from the eye, in the panorama's axes. None if no surface lies near them."""
    guide, seen = rasterise(triangles, len(distance))
    if not guide.any():
        return None
    samples = Samples.of(distance)
    faces = np.unique(triangles.reshape(-1, 3).round(4), axis=0, return_inverse=True)[1].reshape(-1, 3)
    normals = face_normals(triangles)
    patches = _patches(faces, normals)

    nearness, is_found = np.ones(faces.shape), False
    for patch, at, points, weights in _sightings(samples, guide, seen, patches, normals):
        centre, spread = points.mean(axis=0), points.std(axis=0).max() + 1e-6
        lengths = np.linalg.norm(points, axis=1)
        gaps = abs(np.log(samples.distance[at] / lengths))
        # Between two planes, the ratio of the distances along a ray is linear in the place on either.
        terms = _monomials((points - centre) / spread, 1) / lengths[:, None]
        found = dominant_surface(
            terms, samples.distance[at], weights * np.exp(-gaps / PREFERENCE) * (gaps < REACH)
        )
        if found is not None:
            nearness[patches == patch] = (
                _monomials((triangles[patches == patch] - centre) / spread, 1) @ found
            )
            is_found = True
    if not is_found:
        return None

    moved = _moved(triangles, faces, nearness)
    surface, seen = rasterise(moved, len(distance))
    bulge, roughness = _bulge(samples, _sightings(samples, surface, seen, patches, face_normals(moved)))
    bulge, roughness = (
        resize(blur(each, 2), distance.shape, PANORAMA, BILINEAR) for each in (bulge, roughness)
    )
    return Registration(guide, surface * np.exp(-bulge), roughness)


def face_normals(triangles: Doubles) -> Doubles:
    return unit(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))


# A patch's number, the samples that show it, where their rays meet it, and how much each counts.
_Sighting = tuple[int, tuple[Ints, ...], Doubles, Doubles]


def _sightings(
    samples: Samples, disparity: Floats, seen: Ints, patches: Ints, normals: Doubles
) -> list[_Sighting]:
    """Of the patches that fill most of the view. A sample counts if the shape faces the same way there."""
    disparity, seen = nearest(disparity, len(samples.rays)), nearest(seen, len(samples.rays))
    shown = np.where(seen >= 0, patches[seen], -1)
    is_facing = abs((samples.normals * normals[seen]).sum(axis=-1)) > np.cos(FACING)
    weights = (samples.areas * is_facing * (seen >= 0)).astype(np.float64)
    counts = np.bincount(shown[weights > 0])
    sightings: list[_Sighting] = []
    for patch in np.argsort(-counts)[: min(_MOST_PATCHES, np.count_nonzero(counts >= LEAST_SAMPLES))]:
        at = np.nonzero(shown == patch)
        sightings.append(
            (patch, at, samples.rays[at] / disparity[at][:, None].astype(np.float64), weights[at])
        )
    return sightings


def _patches(faces: Ints, normals: Doubles) -> Ints:
    """A number for each face, shared by all that join it without a crease: label propagation."""
    edges = np.sort([faces.ravel(), np.roll(faces, 1, axis=1).ravel()], axis=0)
    order = np.lexsort(edges)
    pairs = np.array([order[:-1], order[1:]])[:, (np.diff(edges[:, order]) == 0).all(axis=0)] // 3
    pairs = pairs[:, abs(normals[pairs].prod(axis=0).sum(axis=-1)) > np.cos(CREASE)]
    labels = np.arange(len(faces))
    while np.not_equal(*(ends := labels[pairs])).any():
        np.minimum.at(labels, ends.max(axis=0), ends.min(axis=0))
        while not np.array_equal(labels, roots := labels[labels]):
            labels = roots
    return labels


def _moved(triangles: Doubles, faces: Ints, nearness: Doubles) -> Doubles:
    """Each face wants its corners `nearness` times as near. A vertex goes where its faces' new planes meet,
    by a quadric error metric, and otherwise stays on its ray."""
    planes = (np.linalg.pinv(triangles) @ nearness[..., None])[..., 0]
    normals = unit(planes)
    feet = normals / np.linalg.norm(planes, axis=1, keepdims=True).clip(1e-6)
    stay = 1e-3
    quadrics, pulls = np.zeros((faces.max() + 1, 3, 3)), np.zeros((faces.max() + 1, 3))
    np.add.at(quadrics, faces, (normals[:, None] * normals[..., None] + stay * np.eye(3))[:, None])
    np.add.at(pulls, faces, feet[:, None] + stay * triangles / nearness.clip(0.25, 4)[..., None])
    return np.asarray(np.linalg.solve(quadrics, pulls[..., None])[faces, :, 0])


def _bulge(samples: Samples, sightings: list[_Sighting]) -> tuple[Floats, Floats]:
    """The log of how much farther than the moved guide the surface lies, and its roughness."""
    bulge, roughness = np.zeros((2, *samples.distance.shape), np.float32)
    for _, at, points, weights in sightings:
        beyond = np.log(samples.distance[at] / np.linalg.norm(points, axis=1))
        middle = np.average(points, axis=0, weights=weights)
        terms = _monomials((points - middle) / (abs(points - middle)[weights > 0].max() + 1e-6), BULGE_DEGREE)
        found, tolerance = refined(terms, beyond, weights, np.zeros(terms.shape[1]), BULGE_RIDGE)
        fitted = terms @ found
        # Behind furniture nothing holds the polynomial.
        held = fitted[(abs(fitted - beyond) < tolerance) & (weights > 0)]
        bulge[at], roughness[at] = (
            fitted.clip(held.min(initial=0), held.max(initial=0)),
            min(tolerance, ROUGHEST),
        )
    return push_pull(bulge, roughness > 0, PANORAMA), push_pull(roughness, roughness > 0, PANORAMA)


def _monomials(points: Doubles, degree: int) -> Doubles:
    """(..., terms): every product of at most `degree` coordinates."""
    factors = np.insert(points, 0, 1, axis=-1)
    return np.asarray(factors[..., list(combinations_with_replacement(range(4), degree))].prod(axis=-1))
