"""A world's mesh data: built from a WorldMesh, and read back for what the artist has done to it.

Vertices rest where the modifier's first values put them, so Edit Mode and sculpting work in true metres.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ...imaging.arrays import Floats
from ...panorama.mesh.resection import applied_transform, is_affine_image
from ...panorama.mesh.world_mesh import WorldMesh
from ...panorama.shape.dome import dome_distances
from ...settings import MeshSettings
from ..blender import attributes
from ..blender.context import scratch_data
from .state import KEY

# Per vertex, in metres from the eye: the panorama's surface, the resting vertex, and the plain dome.
DISTANCE, REST, DOME = "ldm3d_distance", "ldm3d_rest", "ldm3d_dome"
# Per vertex: the eye in the mesh's own space, and the direction from it as the mesh was built.
EYE, DIRECTION = "ldm3d_eye", "ldm3d_direction"
UV_MAP, PAINT_MAP = "UVMap", "LDM3D Mask"
# Everything beyond this share of Far Distance is squeezed into the rest of it.
FAR_KNEE = 0.95
_LARGEST_DOME = 30.0


def pulled_in(distances: NDArray[Any], far: float) -> NDArray[Any]:
    """Distances kept under `far`. They stay in order, or layers would flicker through each other."""
    knee = FAR_KNEE * far
    squeezed = far - (far - knee) * knee / np.maximum(distances, knee)
    return np.where(distances > knee, squeezed, distances)


def build(
    name: str, source: WorldMesh, settings: MeshSettings, fill_slot: int = 1, applied: Matrix | None = None
) -> Mesh:
    """`applied` is the `applied_frame` of the mesh that this one replaces."""
    positions = source.directions * pulled_in(source.distances, source.far)[:, None]
    positions[:, 2] += source.eye_height
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    mesh.loops.add(len(source.corners))
    mesh.polygons.add(len(source.face_sizes))
    attributes.write(mesh, "position", "vector", positions)
    attributes.write(mesh, ".corner_vert", "value", source.corners, np.int32)
    starts: Any = (np.cumsum(source.face_sizes) - source.face_sizes).astype(np.int32)
    mesh.polygons.foreach_set("loop_start", starts)
    mesh.uv_layers.new(name=UV_MAP, do_init=False)
    attributes.write(mesh, UV_MAP, "vector", source.uv)
    if source.is_fill.any():
        mesh.attributes.new("material_index", "INT", "FACE")
        attributes.write(mesh, "material_index", "value", source.is_fill * fill_slot, np.int32)
    mesh.update(calc_edges=True)
    applied = Matrix.Identity(4) if applied is None else applied
    mesh.transform(applied)
    if applied.is_negative:
        mesh.flip_normals()
    mesh[KEY] = {"settings": settings.values(), "fingerprint": _fingerprint(mesh)}
    write_depth(mesh, source.directions, source.distances, source, applied)
    return mesh


def mesh_of(world: Object) -> Mesh:
    assert isinstance(world.data, Mesh)
    return world.data


def facts(mesh: Mesh) -> Any:
    """How the mesh was built. Empty if the artist has put one of their own in its place."""
    return mesh.get(KEY, {})


def settings_of(mesh: Mesh) -> MeshSettings:
    return MeshSettings.from_values(facts(mesh).get("settings", {"mesh": "sphere"}))


def eye_height(mesh: Mesh) -> float:
    return float(facts(mesh).get("eye_height", WorldMesh.eye_height))


def tilt(mesh: Mesh) -> Matrix:
    return Matrix(np.reshape(facts(mesh).get("tilt", np.eye(3)), (3, 3)).tolist())


def applied_frame(world: Object) -> Matrix:
    """From the panorama's metres to the mesh's own space.

    They differ once the artist has applied the object's transform or the modifier, or moved the origin.
    Blender keeps no record of that, so it is read from the vertices.
    """
    with readable(world) as mesh:
        return frame_of(mesh)


def follow_eye(mesh: Mesh, applied: Matrix) -> None:
    """Tell the modifier where the eye is, after the artist has applied a transform."""
    eye = np.array(applied @ Vector((0, 0, eye_height(mesh))))
    noted = attributes.read(mesh, EYE, "vector", 3)
    if not mesh.library and not np.allclose(noted, eye, atol=1e-5):
        attributes.write(mesh, EYE, "vector", np.tile(eye, (len(noted), 1)))
        mesh.update()


def frame_of(mesh: Mesh) -> Matrix:
    """`applied_frame`, for a mesh that is not in Edit Mode."""
    directions, rest = _rays(mesh)
    if len(directions) != len(rest):
        return Matrix.Identity(4)
    return Matrix(applied_transform(positions(mesh), directions, rest, eye_height(mesh)).tolist())


def is_edited(world: Object) -> bool:
    """Whether a rebuild would lose the artist's work on the mesh. Reads all of it: too slow for a panel."""
    if world.vertex_groups:
        return True
    with readable(world) as mesh:
        return _has_changed(mesh)


@contextmanager
def readable(world: Object) -> Iterator[Mesh]:
    """In Edit Mode a mesh's attributes read as empty; a copy's do not."""
    if not mesh_of(world).is_editmode:
        yield mesh_of(world)
        return
    world.update_from_editmode()
    with scratch_data():
        yield cast(Mesh, mesh_of(world).copy())


def _has_changed(mesh: Mesh) -> bool:
    uv_maps = [each for each in mesh.uv_layers if each.name != PAINT_MAP]
    if mesh.shape_keys or mesh.color_attributes or len(uv_maps) != 1:
        return True
    built, now = facts(mesh).get("fingerprint", ""), _fingerprint(mesh)
    if now == built:
        return False
    # Apply Transform and Set Origin move every vertex alike, and a rebuild repeats that.
    directions, rest = _rays(mesh)
    if len(directions) != len(rest) or not is_affine_image(positions(mesh), directions * rest[:, None]):
        return True
    faces = built.partition("-")[2]
    if now.partition("-")[2] == faces:
        return False
    # Applying a mirror may also turn the faces round.
    with scratch_data():
        flipped = cast(Mesh, mesh.copy())
        flipped.flip_normals()
        return bool(_fingerprint(flipped).partition("-")[2] != faces)


def _rays(mesh: Mesh) -> tuple[Floats, Floats]:
    """Each vertex's direction and resting distance from the eye, as the mesh was built."""
    return attributes.read(mesh, DIRECTION, "vector", 3), attributes.read(mesh, REST, "value", 1)[:, 0]


def positions(mesh: Mesh) -> Floats:
    """(vertices, 3), in the object's space."""
    return attributes.read(mesh, "position", "vector", 3)


def corners(mesh: Mesh) -> NDArray[Any]:
    """The vertex at each corner of each face."""
    return attributes.read(mesh, ".corner_vert", "value", 1, np.int32)[:, 0]


def transformed(points: NDArray[Any], matrix: Matrix) -> NDArray[Any]:
    affine = np.array(matrix)
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])


def write_depth(
    mesh: Mesh, directions: NDArray[Any], distances: NDArray[Any], source: WorldMesh, applied: Matrix
) -> None:
    rest = pulled_in(distances, source.far)
    level = source.distances[np.abs(source.directions[:, 2]) < 0.2]
    radius = min(float(np.median(level if level.size else source.distances)), _LARGEST_DOME, source.far)
    values = {
        DISTANCE: distances,
        REST: rest,
        DOME: dome_distances(directions[:, 2], source.eye_height, max(radius, source.eye_height)),
        EYE: np.tile(np.array(applied @ Vector((0, 0, source.eye_height))), (len(rest), 1)),
        DIRECTION: directions,
    }
    for name, value in values.items():
        if name not in mesh.attributes:
            mesh.attributes.new(name, "FLOAT" if value.ndim == 1 else "FLOAT_VECTOR", "POINT")
        attributes.write(mesh, name, "value" if value.ndim == 1 else "vector", value)
    mesh[KEY]["eye_height"] = float(source.eye_height)
    mesh[KEY]["tilt"] = source.tilt.ravel().tolist()
    mesh[KEY]["farthest"] = float(source.distances.max())


def _fingerprint(mesh: Mesh) -> str:
    parts: list[NDArray[Any]] = [positions(mesh), corners(mesh)]
    parts.append(attributes.read(mesh, mesh.uv_layers[0].name, "vector", 2))
    # Blender adds and drops an all-zero index at will, and moves slots without changing the look.
    slots = attributes.read(mesh, "material_index", "value", 1, np.int32)
    parts.append(np.flatnonzero(np.diff(slots[:, 0])).astype(np.int32))
    return "-".join(f"{zlib.crc32(part.tobytes()):08x}" for part in parts)
