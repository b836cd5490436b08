"""Moving the surfaces that lie near guides onto them. Every pixel stays on its own ray."""

from dataclasses import replace

import numpy as np

from ...imaging.arrays import PANORAMA, Doubles, Floats, Mask
from ...imaging.fill import push_pull
from ...imaging.filters import smoothstep
from ...imaging.resample import BILINEAR, resize, subsample
from ...progress import Reporter
from ..masks import feathered
from ..mesh.rasterise import rasterise
from ..shape.distances import SKY_DISTANCE, Shape
from ..shape.stored import NEAREST
from .fitting import ROWS, floor_disparity
from .registration import face_normals, register

# Logs of distance. What is this close to a surface hangs on it; over the next stretch, things stay behind.
HANGING, LETTING_GO = 0.1, 0.1
# Degrees beyond a guide's edge over which its surface bends back to where it was.
FEATHER = 12.0
# Metres: a guide's vertex this close to the floor stands on it.
ON_FLOOR = 0.15


def guided(shape: Shape, guides: tuple[Doubles, ...], reporter: Reporter) -> Shape:
    """`guides` are as in `Corrections`. A whole room goes first, so that guides inside it hide none of it."""
    is_room = [(rasterise(_from_eye(each, shape), 16)[1] >= 0).mean() > 0.5 for each in guides]
    for wanted in (True, False):
        if not (group := [each for each, kind in zip(guides, is_room, strict=True) if kind == wanted]):
            continue
        if (
            distance := _snapped(shape, np.concatenate([_skirted(each, shape.eye_height) for each in group]))
        ) is None:
            reporter.notice("No surface lies near a guide. Move it closer, and turn it to face the same way.")
        else:
            shape = replace(shape, distance=distance)
    return shape


def _snapped(shape: Shape, triangles: Doubles) -> Floats | None:
    distance, is_steep = shape.distance, abs(face_normals(triangles)[:, 2]) < 0.5
    if not (found := register(_from_eye(triangles, shape), distance)):
        return None
    # The floor is a guide too, and stays where it is, unless a guide lies lower or the shape already does.
    floor = floor_disparity(shape)
    is_above = floor * distance < 1 + HANGING
    new_floor = floor_disparity(shape, float(triangles[~is_steep, :, 2].min(initial=0))) * is_above
    is_inside = (found.guide > 0) & (found.surface > 0)
    surface = np.log(np.where(is_inside, np.maximum(found.surface, floor * is_above), 1))
    shift = surface - np.log(np.where(is_inside, np.maximum(found.guide, new_floor), 1))
    surface, shift = _continued(surface, is_inside), _continued(shift, is_inside)

    beyond = np.log(distance) + surface
    # On the side that the surface moves toward, things give way for long enough to stay in order.
    stretch = LETTING_GO + 1.2 * (shift * np.sign(beyond)).clip(0) * is_inside
    follows = (1 - (abs(beyond) - HANGING) / stretch).clip(0, 1)
    is_on = 1 - smoothstep(abs(beyond) / found.roughness.clip(1e-3), 1, 2)
    rim = feathered(subsample(is_inside, ROWS).astype(np.float32), FEATHER)
    rim = resize(rim, distance.shape, PANORAMA, BILINEAR) * smoothstep(floor * distance, 0.98, 0.8)
    moved = distance * np.exp(np.where(is_inside, shift * follows - beyond * is_on, shift * follows * rim))
    moved = np.minimum(moved, np.maximum(distance, 1 / new_floor.clip(1 / SKY_DISTANCE)))
    return np.where(shape.is_sky, distance, moved.clip(NEAREST)).astype(np.float32)


def _skirted(triangles: Doubles, eye_height: float) -> Doubles:
    """With walls that stand on the floor carried on below it, so that a moved wall still meets it."""
    is_foot, is_upright = abs(triangles[..., 2]) < ON_FLOOR, abs(face_normals(triangles)[:, 2]) < 0.1
    if is_foot[~is_upright].any():
        return triangles
    return np.where(is_foot[..., None] & [False, False, True], -2 * eye_height, triangles)


def _from_eye(triangles: Doubles, shape: Shape) -> Doubles:
    return np.asarray((triangles - (0, 0, shape.eye_height)) @ shape.tilt)


def _continued(plane: Floats, known: Mask) -> Floats:
    beyond = push_pull(subsample(plane, 2 * ROWS), subsample(known, 2 * ROWS), PANORAMA, relax=4)
    return np.where(known, plane, resize(beyond, plane.shape, PANORAMA, BILINEAR))
