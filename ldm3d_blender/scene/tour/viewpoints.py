"""Keeping a world and its viewpoints, which show one room, in their true places beside each other.

They are known by what they are, so that nothing points from one to another: a glide joins their stops, and
the viewpoint stood on its spot until one of them moved.
"""

from collections.abc import Iterator

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..blender.context import is_linked
from ..world import embedded, placement
from ..world.state import is_world, state
from . import links, stops

_NOTED = "floor_frame"
# Metres.
_ON_SPOT = 0.01


def follow(scene: Scene, world: Object) -> None:
    """Bring the others along, as far as `world` has moved, turned or grown since the last call."""
    if is_linked(world):
        return
    now = placement.floor_frame(world)
    before = Matrix(state(world).get(_NOTED, now))
    state(world)[_NOTED] = np.array(now).tolist()
    if np.allclose(np.array(before), np.array(now), atol=1e-5) or _is_tied(world):
        return
    for other, step in in_same_room(scene, world, before).items():
        if other != world and not _is_tied(other):
            other.matrix_world = now @ step @ placement.local_frame(other).inverted_safe()
            state(other)[_NOTED] = np.array(placement.floor_frame(other)).tolist()


def in_same_room(scene: Scene, world: Object, frame: Matrix | None = None) -> dict[Object, Matrix]:
    """With `world` itself, and each one's place in its floor frame. `frame` stands in for that."""
    frame = placement.floor_frame(world) if frame is None else frame
    found, waiting, slack = {world: Matrix()}, [world], _ON_SPOT * max(frame.median_scale, 1)
    while waiting:
        for other in set(_glides(scene, here := waiting.pop())) - found.keys():
            for step in (found[here] @ each for each in _steps(here, other)):
                if ((frame @ step).translation - placement.floor_frame(other).translation).length < slack:
                    found[other] = step
                    waiting.append(other)
    return found


def _is_tied(obj: Object) -> bool:
    """Whether the artist has Blender place it, perhaps by another world. The two would chase each other."""
    is_driven = obj.animation_data and obj.animation_data.drivers
    return bool(
        obj.constraints or is_driven or (obj.parent and (is_world(obj.parent) or _is_tied(obj.parent)))
    )


def _glides(scene: Scene, world: Object) -> Iterator[Object]:
    """The worlds at the other ends of those that lead to or from the stop of `world`."""
    for link in (each for each in scene.objects if links.is_link(each) and each[links.GLIDE]):
        ends = [stop and stops.world_of(stop) for stop in (stops.stop_of(scene, link), links.target_of(link))]
        if world in ends:
            yield from (each for each in ends if each and each != world and not is_linked(each))


def _steps(world: Object, other: Object) -> Iterator[Matrix]:
    """From the floor frame of `world` to that of `other`, if either is the viewpoint."""
    for view, sign in ((other, 1), (world, -1)):
        if offset := embedded.record(view).facts.offset:
            yield Matrix.Translation([sign * each for each in offset])
