"""Nodes written from matrices, read back by the rules of glTF."""

import numpy as np
import pytest

from ldm3d_blender.gltf import merge
from ldm3d_blender.gltf.geometry import node_matrices
from ldm3d_blender.gltf.nodes import Y_UP, NodeWriter


@pytest.mark.parametrize("seed", range(20))
def test_any_chain_of_matrices_is_kept_also_sheared_mirrored_or_flat(seed):
    random, glb, nodes = np.random.default_rng(seed), merge.empty(), [None]
    writer = NodeWriter(glb)
    for _ in range(6):
        matrix = np.eye(4)
        matrix[:3] = random.normal(size=(3, 4))
        if random.random() < 0.7:
            matrix[:3, :3] = np.linalg.qr(matrix[:3, :3])[0] * random.choice([-2, 0, 0.5, 1, 1], 3)
        nodes.append(writer.add({"name": "Node"}, matrix[None], "Clip", [nodes[-1], None]))
    found = node_matrices(glb)
    for node in nodes[1:]:
        assert found[node.index] == pytest.approx(Y_UP @ node.path[0] @ Y_UP.T, abs=1e-3)
