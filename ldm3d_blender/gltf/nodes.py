"""Writing nodes, and their animation, from matrices that were sampled in a scene with +Z up."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .glb import Glb, Json

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


@dataclass(frozen=True)
class Node:
    """`path` has its matrices in the scene, (1 or times, 4, 4)."""

    index: int
    path: NDArray[Any]


class NodeWriter:
    """Adds nodes to the scene of `glb`. `times` are in seconds; at rest, nodes stand as at `times[now]`."""

    def __init__(self, glb: Glb, times: Sequence[float] = (0,), now: int = 0) -> None:
        self.glb, self.times, self.now = glb, np.array(times, np.float32), now
        self._clips: dict[str, Json] = {}

    def add(self, fields: Json, path: NDArray[Any], clip: str, parents: Sequence[Node | None] = ()) -> Node:
        """Under the first of `parents` that needs no shear, which a node cannot hold, or else the last.

        None stands for the scene's root.
        """
        above, local = None, path
        for parent in parents:
            if (inner := relative(path, parent.path) if parent else path) is not None:
                above, local = parent.index if parent else None, inner
                if not is_sheared(local):
                    break
        if is_sheared(local):
            # Two nodes can shear, by the singular value decomposition.
            turn, sizes, _ = np.linalg.svd(local[np.abs(np.linalg.det(local)).argmax(), :3, :3])
            outer = local.copy()
            outer[:, :3, :3] = turn * sizes.clip(1e-9)
            above = self._add({"name": f"{fields['name']} frame"}, outer, clip, above)
            local = np.linalg.solve(outer, local)
        return Node(self._add(fields, local, clip, above), path)

    def add_blinking(self, fields: Json, parent: Node, is_shown: NDArray[Any], clip: str) -> Node:
        """A child that has no size while it is not shown, since glTF has no visibility."""
        node = Node(self._add(fields, np.eye(4)[None], clip, parent.index), parent.path)
        self.play(node.index, "scale", is_shown[:, None] * np.ones(3), clip, "STEP")
        return node

    def play(self, node: int, what: str, values: NDArray[Any], clip: str, between: str = "LINEAR") -> None:
        """Give a property of `node` its `values`, (1 or times, width)."""
        rest = values[min(self.now, len(values) - 1)].astype(np.float32)
        if what not in _AT_REST or np.abs(rest - _AT_REST[what]).max() > 1e-6:
            self.glb.all("nodes")[node][what] = rest.tolist()
        if np.ptp(values, axis=0).max() <= 1e-5:
            return
        if between == "STEP":
            # Midway, or rounding could show a step one frame late. The last key keeps the clip's length.
            steps = 1 + np.flatnonzero(np.diff(values, axis=0).any(axis=1))
            times = np.array(
                [0, *(self.times[steps - 1] + self.times[steps]) / 2, self.times[-1]], np.float32
            )
            moments, values = self.glb.add_array(times[:, None]), values[[0, *steps, -1]]
        else:
            moments = self._every_frame
        if clip not in self._clips:
            self._clips[clip] = {"name": clip, "channels": [], "samplers": []}
            self.glb.add("animations", self._clips[clip])
        channels, samplers = self._clips[clip]["channels"], self._clips[clip]["samplers"]
        keys = values.reshape(-1, 1 if what == "weights" else values.shape[1]).astype(np.float32)
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": what}})
        samplers.append({"input": moments, "output": self.glb.add_array(keys), "interpolation": between})

    @functools.cached_property
    def _every_frame(self) -> int:
        return self.glb.add_array(self.times[:, None])

    def _add(self, fields: Json, local: NDArray[Any], clip: str, parent: int | None) -> int:
        index = self.glb.add("nodes", dict(fields))
        if parent is None:
            self.glb.all("scenes")[0]["nodes"].append(index)
        else:
            self.glb.all("nodes")[parent].setdefault("children", []).append(index)
        for what, values in zip(_AT_REST, _decomposed(Y_UP @ local @ Y_UP.T), strict=True):
            self.play(index, what, values, clip)
        return index


def relative(path: NDArray[Any], parent: NDArray[Any]) -> NDArray[Any] | None:
    """`path` in the space of `parent`, as one matrix if it is fixed there. None if that is ever flat."""
    if np.abs(np.linalg.det(parent)).min() < 1e-15:
        return None
    local: NDArray[Any] = np.linalg.inv(parent) @ path
    return local[:1] if np.ptp(local, axis=0).max() < 1e-5 * np.abs(local).max() else local


def is_sheared(path: NDArray[Any]) -> bool:
    axes = path[:, :3, :3] / np.linalg.norm(path[:, :3, :3], axis=1, keepdims=True).clip(1e-12)
    return bool(np.abs(np.triu(axes.transpose(0, 2, 1) @ axes, 1)).max() > 2e-3)


def _decomposed(path: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Translations, quaternions and scales. The nearest rotation is by Bar-Itzhack's method."""
    scales = np.linalg.norm(path[:, :3, :3], axis=1)
    scales[np.linalg.det(path) < 0, 0] *= -1
    turns = path[:, :3, :3] / np.where(np.abs(scales) < 1e-12, 1, scales)[:, None]
    trace, twist = np.trace(turns, axis1=1, axis2=2), turns - turns.transpose(0, 2, 1)
    form = np.zeros_like(path)
    form[:, :3, :3] = turns + turns.transpose(0, 2, 1) - trace[:, None, None] * np.eye(3)
    form[:, 3] = np.column_stack([twist[:, 2, 1], twist[:, 0, 2], twist[:, 1, 0], trace])
    quaternions = np.linalg.eigh(form)[1][..., -1]
    # A quaternion and its negative are one rotation, but players turn the long way between them.
    steps = (quaternions * np.vstack([_AT_REST["rotation"], quaternions[:-1]])).sum(axis=1)
    return path[:, :3, 3], quaternions * np.cumprod(np.where(steps < 0, -1, 1))[:, None], scales
