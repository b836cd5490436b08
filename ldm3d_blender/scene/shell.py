"""A world's mesh data: built from a WorldMesh, checked for the artist's edits, refitted to new depth.

Vertices rest where the modifier's first values put them, so Edit Mode and sculpting work in true metres.
"""

import zlib
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Matrix
from numpy.typing import NDArray

from ..panorama.geometry import WorldMesh
from ..panorama.sphere import Floats, direction_uv
from ..settings import MeshSettings
from .context import scratch_data
from .state import KEY

# Per vertex, in metres from the eye: the panorama's surface, the resting vertex, and the plain dome.
DISTANCE, REST, DOME = "ldm3d_distance", "ldm3d_rest", "ldm3d_dome"
EYE_HEIGHT = "ldm3d_eye_height"
UV_MAP, _PAINT_MAP = "UVMap", "LDM3D Mask"
# Everything beyond this share of Far Distance is squeezed into the rest of it.
FAR_KNEE = 0.95
_LARGEST_DOME = 30.0


def pulled_in(distances: NDArray[Any], far: float) -> NDArray[Any]:
    """Distances kept under `far`. They stay in order, or layers would flicker through each other."""
    knee = FAR_KNEE * far
    squeezed = far - (far - knee) * knee / np.maximum(distances, knee)
    return np.where(distances > knee, squeezed, distances)


def build(name: str, source: WorldMesh, settings: MeshSettings, fill_slot: int = 1) -> Mesh:
    positions = source.directions * pulled_in(source.distances, source.far)[:, None]
    positions[:, 2] += source.eye_height
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    mesh.loops.add(len(source.corners))
    mesh.polygons.add(len(source.face_sizes))
    _write(mesh, "position", "vector", positions)
    _write(mesh, ".corner_vert", "value", source.corners, np.int32)
    starts: Any = (np.cumsum(source.face_sizes) - source.face_sizes).astype(np.int32)
    mesh.polygons.foreach_set("loop_start", starts)
    mesh.uv_layers.new(name=UV_MAP, do_init=False)
    _write(mesh, UV_MAP, "vector", source.uv)
    if source.is_fill.any():
        mesh.attributes.new("material_index", "INT", "FACE")
        _write(mesh, "material_index", "value", source.is_fill * fill_slot, np.int32)
    mesh.update(calc_edges=True)
    mesh[KEY] = {"settings": settings.values(), "fingerprint": _fingerprint(mesh)}
    _write_depth(mesh, source.directions, source.distances, source)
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


def is_edited(world: Object) -> bool:
    """Whether a rebuild would lose the artist's work on the mesh. Reads all of it: too slow for a panel."""
    if world.vertex_groups:
        return True
    if not mesh_of(world).is_editmode:
        return _has_changed(mesh_of(world))
    # In Edit Mode a mesh's attributes read as empty; a copy's do not.
    world.update_from_editmode()
    with scratch_data():
        return _has_changed(cast(Mesh, mesh_of(world).copy()))


def _has_changed(mesh: Mesh) -> bool:
    uv_maps = [each for each in mesh.uv_layers if each.name != _PAINT_MAP]
    if mesh.shape_keys or mesh.color_attributes or len(uv_maps) != 1:
        return True
    return bool(_fingerprint(mesh) != facts(mesh).get("fingerprint"))


def positions(mesh: Mesh) -> Floats:
    """(vertices, 3), in the object's space."""
    return _read(mesh, "position", "vector", 3)


def add_paint_map(mesh: Mesh) -> None:
    """Make active a UV map that lays the panorama over every face. The fill's own UVs address another
    picture, so strokes on the fill that shows beside outlines would land elsewhere in a mask.
    """
    remove_paint_map(mesh)
    offsets = (positions(mesh) - (0, 0, eye_height(mesh))) @ np.array(tilt(mesh))
    uv = direction_uv(offsets)[_read(mesh, ".corner_vert", "value", 1, np.int32)[:, 0]]
    sizes: Any = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_total", sizes)
    # A face that touches the seam keeps all its corners on the side of its middle.
    turns = np.exp(2j * np.pi * uv[:, 0])
    middles = np.angle(np.add.reduceat(turns, np.cumsum(sizes) - sizes)) / (2 * np.pi) % 1
    uv[:, 0] += np.rint(np.repeat(middles, sizes) - uv[:, 0])
    mesh.uv_layers.active = mesh.uv_layers.new(name=_PAINT_MAP, do_init=False)
    _write(mesh, _PAINT_MAP, "vector", uv)


def remove_paint_map(mesh: Mesh) -> None:
    if layer := mesh.uv_layers.get(_PAINT_MAP):
        mesh.uv_layers.remove(layer)
        mesh.uv_layers.active_index = 0


def refit(mesh: Mesh, sphere: WorldMesh) -> None:
    """Move an edited sphere onto the distances of the plain `sphere`; each edit stays in proportion."""
    if REST not in mesh.attributes or not mesh.uv_layers or not mesh.polygons:
        return
    corners = _read(mesh, ".corner_vert", "value", 1, np.int32)[:, 0]
    uv = np.zeros((len(mesh.vertices), 2), np.float32)
    # The artist may have renamed the map.
    uv[corners] = _read(mesh, mesh.uv_layers[0].name, "vector", 2)
    rest = _read(mesh, REST, "value", 1)[:, 0]
    # Vertices that the artist added from nothing have no distance, and stay where they are.
    ours = (rest > 0) & (np.bincount(corners, minlength=len(rest)) > 0)
    distances = np.where(ours, _grid_distances(sphere, uv), 0)
    stretch = pulled_in(distances, sphere.far) / np.where(ours, rest, 1)
    turn = sphere.tilt @ np.array(tilt(mesh)).T
    old_eye, new_eye = (0, 0, eye_height(mesh)), (0, 0, sphere.eye_height)

    def moved(points: Floats) -> NDArray[Any]:
        return np.where(ours[:, None], (points - old_eye) @ turn.T * stretch[:, None] + new_eye, points)

    points = moved(positions(mesh))
    _write(mesh, "position", "vector", points)
    keys: Any = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    for key in keys:
        shape = np.empty((len(rest), 3), np.float32)
        key.data.foreach_get("co", shape.ravel())
        key.data.foreach_set("co", moved(shape).astype(np.float32).ravel())
    offsets = points - new_eye
    _write_depth(mesh, offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-6), distances, sphere)
    mesh.update()


def _grid_distances(sphere: WorldMesh, uv: Floats) -> NDArray[Any]:
    """The distance of the vertex of `sphere` nearest to each texture coordinate."""
    quads = np.repeat(sphere.face_sizes == 4, sphere.face_sizes)
    # The triangles at the poles have their tips between the columns.
    columns = np.unique(sphere.uv[quads, 0] if quads.any() else sphere.uv[:, 0])
    rows = np.unique(sphere.uv[:, 1])

    def cell(points: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        row = np.searchsorted((rows[1:] + rows[:-1]) / 2, points[:, 1])
        return row, np.searchsorted((columns[1:] + columns[:-1]) / 2, points[:, 0])

    grid = np.zeros((len(rows), len(columns)), np.float32)
    grid[cell(sphere.uv)] = sphere.distances[sphere.corners]
    return np.asarray(np.where(grid > 0, grid, grid.max(axis=1, keepdims=True))[cell(uv)])


def _write_depth(mesh: Mesh, directions: NDArray[Any], distances: NDArray[Any], source: WorldMesh) -> None:
    rest = pulled_in(distances, source.far)
    level = source.distances[np.abs(source.directions[:, 2]) < 0.2]
    radius = min(float(np.median(level if level.size else source.distances)), _LARGEST_DOME, source.far)
    to_floor = source.eye_height / np.maximum(-directions[:, 2], 1e-6)
    values = {
        DISTANCE: distances,
        REST: rest,
        DOME: np.minimum(to_floor, max(radius, source.eye_height)),
        EYE_HEIGHT: np.full(len(rest), source.eye_height),
    }
    for name, value in values.items():
        if name not in mesh.attributes:
            mesh.attributes.new(name, "FLOAT", "POINT")
        _write(mesh, name, "value", value)
    mesh[KEY]["eye_height"] = float(source.eye_height)
    mesh[KEY]["tilt"] = source.tilt.ravel().tolist()
    mesh[KEY]["farthest"] = float(source.distances.max())


def _fingerprint(mesh: Mesh) -> str:
    parts: list[NDArray[Any]] = [positions(mesh), _read(mesh, ".corner_vert", "value", 1, np.int32)]
    parts.append(_read(mesh, mesh.uv_layers[0].name, "vector", 2))
    # Blender adds and drops an all-zero index at will, and moves slots without changing the look.
    slots = _read(mesh, "material_index", "value", 1, np.int32)
    parts.append(np.flatnonzero(np.diff(slots[:, 0])).astype(np.int32))
    return "-".join(f"{zlib.crc32(part.tobytes()):08x}" for part in parts)


def _read(mesh: Mesh, name: str, field: str, width: int, dtype: Any = np.float32) -> NDArray[Any]:
    attribute: Any = mesh.attributes.get(name)
    values = np.empty((len(attribute.data) if attribute else 0, width), dtype)
    if attribute:
        attribute.data.foreach_get(field, values.ravel())
    return values


def _write(mesh: Mesh, name: str, field: str, values: NDArray[Any], dtype: Any = np.float32) -> None:
    attribute: Any = mesh.attributes[name]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())
