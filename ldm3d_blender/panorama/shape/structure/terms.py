"""The terms of the least-squares objective that corrects inexact depth.

The unknown is each pixel's log reach. A weight is 1 / variance, in units of a plain link's: the term that
keeps the difference between two neighbours as the depth map has it.
"""

import numpy as np

from ....imaging.arrays import Floats, Mask
from ....imaging.filters import erode, smoothstep
from ...sphere import EYE_HEIGHT, latitudes, longitudes
from .poisson import Term, differences, far_ends
from .reach import NEAREST, level_plane, log_reach
from .regions import mean_of_each
from .surfaces import Kind, Surfaces

ROWS = 256

# Weights on pixels, at ROWS.
DEPTH = 0.06  # It lies where the depth map says, once the room has shown that map's broad error.
ROUGH = 1e-3  # The same, before that.
TOP = 0.14  # A swollen top is TOP_HEIGHT up.
LINE = 2.0  # It lies on a straight line of the picture.
ROOM = 30.0  # It lies on the floor, the ceiling or a wall, or stands plumb over an object's foot.
# Weights on links.
PLANE = 100.0  # What is level stays level, and what is upright stays plumb.
FOOT = 5.0  # What stands on the floor meets it.
EDGE = 4e-3  # Two sides of a depth edge keep their ratio.

# Metres: the height of beds and seats.
TOP_HEIGHT = 0.6
# Beyond a step of this share of the distance, an edge's error grows with its size.
GREAT_STEP = 0.15


def depth_term(foot: Floats, surfaces: Surfaces, weight: np.ndarray, stands: Term) -> Term:
    """The depth map, with each object in it moved halfway onto its feet, and the term for those feet."""
    latitude = latitudes(len(foot))[:, None]
    area = np.cos(latitude) * (ROWS / len(foot)) ** 2
    # A small error in a steep foot angle is a large one in reach.
    trust = smoothstep(foot, NEAREST, 1) * smoothstep(abs(latitude), 1.2, 0.7) * (1 - surfaces.swollen)
    # The two sides of the picture disagree where they meet.
    trust *= smoothstep(abs(longitudes(foot.shape[1])), np.pi, 0.9 * np.pi) ** 2
    tops = Term(
        TOP * area * surfaces.swollen * (surfaces.is_level & ~_is_propped(surfaces, stands)),
        level_plane(len(foot), np.log(EYE_HEIGHT - TOP_HEIGHT)),
    )
    given = log_reach(foot)
    misses = mean_of_each(surfaces.objects, stands.target - given, stands.weight)
    given += 0.5 * misses * _has_feet(surfaces, stands)
    return Term(area * (weight * trust).clip(1e-6) + (foot <= 0), given) + tops + stands


def link_term(foot: Floats, surfaces: Surfaces, stands: Term) -> Term:
    """Each link rises as its kind of surface does, but at a depth edge or a free surface, as it was given."""
    kinds, others, edges = surfaces.kinds, far_ends(surfaces.kinds), surfaces.edges
    level = np.float32(0.5) * surfaces.is_level + np.float32(0.5) * far_ends(surfaces.is_level)
    is_known = np.maximum(kinds, others) < Kind.FREE
    # An upright face may run any way.
    is_known[1] &= level[1] == 1
    own = differences(log_reach(foot))
    own[1, :, -1] *= edges[1, :, -1]  # The seam is no step.
    own *= 1 - surfaces.swollen * (surfaces.objects > 0) * (abs(own) > GREAT_STEP / 5) * (edges < 1)
    ideal = level * differences(level_plane(len(foot)))
    is_foot = (np.minimum(kinds, others) == Kind.FLOOR) & (level < 1)
    variance = 1 / np.select([~is_known, kinds == others, is_foot], [1, PLANE, FOOT], 1).astype(np.float32)
    variance += edges**2 / EDGE * (1 + (own / GREAT_STEP) ** 2)
    # A swollen thing's rounded shoulder passes for part of its face.
    variance[0] += surfaces.swollen**2 * ~(surfaces.is_level | _is_propped(surfaces, stands))
    # Columns crowd together toward the poles.
    width = np.cos(latitudes(len(foot))).clip(0.2)[:, None]
    return Term(
        np.stack([width, 1 / width]) / variance, np.where(is_known, ideal + edges * (own - ideal), own)
    )


def _has_feet(surfaces: Surfaces, stands: Term) -> Mask:
    return mean_of_each(surfaces.objects, stands.weight > FOOT) > 0


def _is_propped(surfaces: Surfaces, stands: Term) -> Mask:
    """What stands on legs, which give its height, and not on a base."""
    has_base = erode(stands.weight.max(axis=0, keepdims=True) > FOOT, len(stands.weight) // 64)
    return np.asarray(_has_feet(surfaces, stands) & ~has_base)
