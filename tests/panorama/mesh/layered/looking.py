"""Looking at a mesh as a headset would: back faces culled, the nearest face winning."""

from dataclasses import dataclass

import bpy  # noqa: F401  (mathutils comes with it)
import numpy as np
from mathutils.bvhtree import BVHTree

from ldm3d_blender.panorama.mesh.layered.build import layered_mesh
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MeshSettings
from tests.panorama.rooms import distance_map


def build(color, distance, **settings):
    return layered_mesh(
        color, distance_map(distance), MeshSettings(**{"triangles": 40_000} | settings), SILENT
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def random_rays(rng, count):
    return unit(rng.normal(size=(count, 3)))


def triangles(mesh):
    """Vertex indices, (faces, 3)."""
    corners = np.split(mesh.corners, np.cumsum(mesh.face_sizes)[:-1])
    return np.array([face[[0, i, i + 1]] for face in corners for i in range(1, len(face) - 1)])


@dataclass
class Sight:
    """For each ray: metres, infinite at a hole, and the face that it meets."""

    distance: np.ndarray
    face: np.ndarray
    point: np.ndarray


class Viewer:
    """Positions are measured from the eye."""

    def __init__(self, mesh):
        self.mesh, self.faces = mesh, triangles(mesh)
        self.vertices = mesh.directions * np.minimum(mesh.distances, mesh.far)[:, None]
        self.tree = BVHTree.FromPolygons(self.vertices.tolist(), self.faces.tolist(), all_triangles=True)

    def hits(self, head, ray):
        """Metres and face of every front face along a ray, nearest first."""
        travelled = 0.0
        while (hit := self.tree.ray_cast(head + ray * travelled, ray))[0] is not None:
            travelled += hit[3]
            if hit[1].dot(ray) < 0:
                yield travelled, hit[2]
            travelled *= 1.00001

    def look(self, head, rays):
        head = np.asarray(head, float)
        distance, face = np.array([next(self.hits(head, ray), (np.inf, -1)) for ray in rays]).T
        return Sight(distance, face.astype(int), head + rays * distance[:, None])

    def uv(self, sight):
        corners = self.vertices[self.faces[sight.face]].astype(float)
        weights = np.linalg.solve(corners.transpose(0, 2, 1), sight.point[..., None])
        return (self.mesh.uv.reshape(-1, 3, 2)[sight.face] * weights).sum(axis=1)

    def colors(self, sight, panorama):
        """sRGB of what was seen, from the nearest texel."""
        u, v = self.uv(sight).T

        def sample(picture):
            height, width = picture.shape[:2]
            return picture[
                ((1 - v) * height).astype(int).clip(0, height - 1), (u * width).astype(int) % width
            ]

        is_fill = self.mesh.is_fill[sight.face, None]
        return np.where(is_fill, sample(self.mesh.fill), sample(panorama)).astype(float)


def misplaced(mesh, place, seed=0):
    """The share of rays, from heads half a metre off, that end over 10% from the true surface."""
    rng, viewer, wrong = np.random.default_rng(seed), Viewer(mesh), []
    for head in random_rays(rng, 5) * 0.5:
        rays = random_rays(rng, 2000)
        true = place.trace(np.add(head, (0, 0, mesh.eye_height)), rays)[1]
        wrong.append(abs(np.minimum(viewer.look(head, rays).distance, 30) / np.minimum(true, 30) - 1) > 0.1)
    return np.mean(wrong)
