"""From colour and distances to a layered mesh within a triangle budget."""

import numpy as np

from ....imaging.arrays import Bytes, Floats
from ....imaging.filters import dilate
from ....imaging.resample import nearest
from ....progress import Reporter
from ....settings import MeshSettings
from ...hidden.backdrop import behind_patches
from ...hidden.changes import still_true
from ...hidden.ghosts import without_ghosts
from ...hidden.layers import HiddenLayers
from ...hidden.patches import Patches
from ...shape.distances import Shape
from ..world_mesh import WorldMesh
from .assemble import assemble
from .depth_edges import find_depth_edges
from .disocclusion import disocclusion_fill
from .fill_texture import fill_picture
from .grid import grid_width, resized_picture
from .matte import fringe_width, with_fringes
from .refine import priorities, triangulate
from .sharpen import sharpened
from .sides import Sides
from .stack import Stack, stack_layers

STAGE = "Building the layered mesh"
_STEPS = 6
# A depth edge is cut if the head's travel can open it by this many pixels of the grid.
LEAST_PARALLAX = 0.75
# Two in each layer, and now and then the pieces of a cut.
_TRIANGLES_PER_POINT = 2.15


def layered_mesh(
    color: Bytes,
    distances: Shape,
    settings: MeshSettings,
    reporter: Reporter,
    hidden: HiddenLayers | None = None,
    objects: np.ndarray | None = None,
) -> WorldMesh:
    """A mesh of at most `settings.triangles` that shows no hole within `settings.head_travel` of the eye.

    `color` is an equirectangular sRGB picture, (height, width, 3), of any size. `hidden` is a capture's.
    `objects` labels whole objects, at any size.
    """
    reporter.progress(STAGE, 0, _STEPS)
    width = grid_width(max(color.shape[1], distances.distance.shape[1]))
    hidden = hidden and still_true(hidden, color, distances)
    patches = hidden and Patches.of(hidden, distances.far, settings.triangles // 3)
    budget = settings.triangles - (len(patches.triangles) if patches else 0)
    original, color = color, resized_picture(color, width)
    travel = settings.head_travel

    reporter.progress(STAGE, 1, _STEPS)
    disparity = (1 / np.minimum(distances.distance, distances.far)).astype(np.float32)
    labels = nearest(np.zeros((1, 2), np.uint16) if objects is None or hidden else objects, width // 2)
    depth = sharpened(disparity, color, labels > 0, distances.is_captured)
    reporter.progress(STAGE, 2, _STEPS)
    least_jump = LEAST_PARALLAX * 2 * np.pi / width / travel
    disparity, depth_edges = find_depth_edges(depth.disparity, depth.may_cut, least_jump, bool(hidden))
    if not hidden:
        disparity = with_fringes(disparity, depth_edges, color, depth.uncertainty)
        may_cut = dilate(depth_edges.mask(disparity.shape, 0), fringe_width(depth.uncertainty))
        disparity, depth_edges = find_depth_edges(disparity, may_cut, least_jump)

    reporter.progress(STAGE, 3, _STEPS)
    middle, back = disocclusion_fill(disparity, color, depth_edges, labels > 0, travel, depth.uncertainty)
    if hidden:
        middle, back = behind_patches(hidden, middle, back, distances.far)
    stack = stack_layers(disparity, depth_edges, middle, back, travel, depth.uncertainty)
    fill = fill_picture(original, stack, middle, back)

    reporter.progress(STAGE, 4, _STEPS)
    sides = Sides.of(labels, disparity, color, distances, budget // 10)
    budget -= len(sides.corners)
    priority = priorities(stack, depth_edges, travel)
    ranked, costs = _ranked_points(priority, stack)
    allowance = float(budget)
    while True:
        reporter.progress(STAGE, 5, _STEPS)
        affordable = np.searchsorted(costs, allowance)
        threshold = ranked[affordable] if affordable < len(ranked) else 0
        mesh = assemble(triangulate(priority, threshold), stack, fill, distances)
        if mesh.triangle_count <= budget:
            break
        allowance = min(allowance, costs[-1]) * 0.98 * budget / mesh.triangle_count
    if patches:
        return patches.added_to(without_ghosts(mesh, disparity, depth_edges, original.shape[1]))
    return sides.added_to(mesh)


def _ranked_points(priority: Floats, stack: Stack) -> tuple[Floats, Floats]:
    """Priorities from the highest down, and about how many triangles the mesh has with each point added."""
    points = np.flatnonzero(priority[:-1])
    points = points[np.argsort(-priority.take(points))]
    layers = 1 + (stack.back.take(points) < stack.front.take(points)) + (stack.middle.take(points) > 0)
    return priority.take(points), np.cumsum(_TRIANGLES_PER_POINT * layers, dtype=np.float32)
