"""Whether a visitor can stand at a spot of a world, and how high the ground is there."""

import numpy as np

from ...errors import UserError
from ...imaging.arrays import Floats
from ..shape.distances import sky_mask
from ..sphere import direction, latitudes
from .raycast_mesh import RaycastMesh

# Metres: the highest step that is walked up, and the room that a head needs before it.
STEP, CLEARANCE = 0.25, 0.1
# The eye must see the visitor from this share of their height up.
CHEST = 0.75
# Rise over run. Anything steeper is the side of a thing, and not the ground.
STEEPEST = 0.7


def ground_at(world: RaycastMesh, right: float, ahead: float) -> float:
    """The ground's height at a spot, in metres. Raises UserError if nobody could stand there."""
    eye, reach = world.eye, float(np.hypot(right, ahead))
    ground = world.height_under(np.array([right, ahead, eye[2]]))
    profile = _profile(world, right, ahead)
    run, rise = np.diff(profile[:, profile[0] <= reach + CLEARANCE], axis=1)
    if min(ground, rise[abs(rise) > STEEPEST * run].sum()) > STEP:
        raise _refusal("is inside furniture, or on top of it")
    has_ground = ground > -eye[2]
    heights = (ground if has_ground else 0) + eye[2] * np.linspace(CHEST, 1, 5)
    body = np.stack(np.broadcast_arrays(right, ahead, heights), axis=-1) - eye
    if (world.seen_toward(body) < np.linalg.norm(body, axis=1) + CLEARANCE).any():
        raise _refusal("is beyond a wall, or inside or behind something")
    if not has_ground:
        raise _refusal("has no ground under it")
    return ground


def _profile(world: RaycastMesh, right: float, ahead: float) -> Floats:
    """Reach and height, (2, points), of what the eye sees toward the spot, from its feet to the horizon."""
    rows = len(world.seen)
    rays = direction(np.arctan2(right, ahead), latitudes(rows)[: rows // 2 - 1 : -1])
    distance = world.seen_toward(rays)
    points = (rays * distance[:, None] + world.eye)[~sky_mask(distance)]
    return np.stack([np.maximum.accumulate(np.hypot(*points.T[:2])), points[:, 2]]).astype(np.float32)


def _refusal(fault: str) -> UserError:
    return UserError(f"That spot {fault}.", "Choose open floor that can be seen from the world's eye.")
