"""What is read from a stop's file before the page has it: where to look, and a small picture of that.

Places are in metres in the scene, with +Z up as in `panorama.sphere`, until they go into the index.
"""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..gltf import geometry
from ..gltf.glb import Glb, Json
from ..imaging.arrays import Bytes, Doubles, Floats
from ..panorama import sphere
from ..panorama.mesh.rasterise import rasterise
from ..panorama.outlook import best_longitude

_MATERIALS = ("LDM3D Panorama", "LDM3D Fill")
# Times a point in glTF's axes, which have +Y up.
FROM_GLTF = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)
# Pixels, and the tangent of half the height. static/overlay/poster.js lines the poster up by the latter.
POSTER, SHARE_PICTURE = ((850, 550), 1.1), ((1200, 630), 0.55)
_PICTURE_WIDTH, _OUTLOOK_ROWS, _FITTED_FACES = 2048, 96, 2000


@dataclass(frozen=True)
class Layer:
    """Triangles (n, 3, 3) that wear `picture` by `uv` (n, 3, 2), whose v is 0 at the top."""

    corners: Floats
    uv: Floats
    picture: Image.Image


@dataclass(frozen=True)
class Survey:
    """`floor` is the point under the eye. `layers` are the panorama and its fill, if they can be read."""

    eye: Doubles
    floor: Doubles
    view: Doubles
    layers: list[Layer]

    def photograph(self, size: tuple[int, int], tangent: float) -> bytes:
        """A JPEG of the view, without the props."""
        width, height = size
        right = np.cross(self.view, (0, 0, 1))
        right /= max(float(np.linalg.norm(right)), 1e-9)
        x, y = ((np.arange(side) + 0.5 - side / 2) * 2 * tangent / height for side in (width, height))
        rays = (self.view + x[:, None] * right) - y[:, None, None] * np.cross(right, self.view)
        # No finer than the photograph is at its middle, or it would sparkle.
        colors = _seen(self.layers[0], self.eye, rays, round(np.pi * height / tangent))
        return encoded(Image.fromarray(colors), "JPEG")


def survey(glb: Glb) -> Survey | None:
    """None for a file with no world."""
    for index, matrix in geometry.node_matrices(glb).items():
        if about := extra(glb.all("nodes")[index], "ldm3d"):
            frame = FROM_GLTF @ matrix[:3]
            floor = frame[:, 3]
            eye = frame @ (0, float(about.get("eye_height") or sphere.EYE_HEIGHT), 0, 1)
            layers = _layers(glb)
            return Survey(eye, floor, _view(about, frame[:, :3], eye, layers), layers)
    return None


def extra(holder: Json, key: str) -> Json:
    """Other tools may put any JSON in `extras`."""
    extras = holder.get("extras")
    found = extras.get(key) if isinstance(extras, dict) else None
    return found if isinstance(found, dict) else {}


def encoded(picture: Image.Image, kind: str) -> bytes:
    picture.save(file := io.BytesIO(), kind, quality=80)
    return file.getvalue()


def _layers(glb: Glb) -> list[Layer]:
    # Another tool has compressed it.
    if set(glb.document.get("extensionsRequired", [])) - {"KHR_materials_unlit"}:
        return []
    layers = []
    for name in _MATERIALS:
        corners, uv = geometry.textured_triangles(glb, name)
        if not len(corners):
            break
        image = glb.all("images")[min(glb.images_of(glb.all("materials")[glb.named("materials", name)[0]]))]
        picture = Image.open(io.BytesIO(glb.views[image["bufferView"]]))
        picture.thumbnail((_PICTURE_WIDTH,) * 2, reducing_gap=1)
        layers.append(
            Layer((corners.reshape(-1, 3) @ FROM_GLTF.T).reshape(-1, 3, 3), uv, picture.convert("RGB"))
        )
    return layers


def _view(about: Json, frame: Doubles, eye: Doubles, layers: list[Layer]) -> Doubles:
    """The artist's choice, else the best direction, else the panorama's centre."""
    if "arrival" in about:
        chosen: Doubles = frame @ np.array(about["arrival"], float)
        return chosen / np.linalg.norm(chosen)
    heading = float(about.get("heading", 0))
    x, y, _ = frame @ (-np.sin(heading), 0, -np.cos(heading))
    longitude = np.arctan2(x, y)
    if layers:
        disparity, _ = rasterise(layers[0].corners - eye, _OUTLOOK_ROWS)
        rays = sphere.pixel_directions(*disparity.shape)
        color = _seen(layers[0], eye, rays, 2 * _OUTLOOK_ROWS)
        longitude = best_longitude(color, 1 / disparity.clip(1e-6), longitude)
    return np.array([np.sin(longitude), np.cos(longitude), 0])


def _seen(panorama: Layer, eye: Doubles, rays: NDArray[Any], width: int) -> Bytes:
    """The colour along each ray, from the picture scaled to `width`."""
    some = slice(None, None, len(panorama.uv) // _FITTED_FACES + 1)
    offsets = panorama.corners[some].reshape(-1, 3) - eye
    own = sphere.uv_direction(panorama.uv[some].reshape(-1, 2) * (1, -1) + (0, 1))
    # However the world was levelled, turned or mirrored, one matrix takes its rays to the picture's.
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9)
    to_picture = np.linalg.lstsq(offsets / lengths, own, rcond=None)[0]
    pixels = np.asarray(panorama.picture.resize((width, width // 2), Image.Resampling.BILINEAR))
    return pixels[sphere.pixel_indices((rays @ to_picture).astype(np.float32), pixels.shape)]
