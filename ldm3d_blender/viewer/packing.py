"""Making the worlds' meshes small for the web folder. static/tour/packing.js undoes it.

Each buffer view is stored by byte planes, as differences, and deflated. Browsers inflate natively, so the
page needs no decoder. It comes within a tenth of meshoptimizer, whose makers publish nothing for Python.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..gltf import geometry
from ..gltf.glb import Glb
from .survey import extra

EXTENSION = "LDM3D_deflate"
# Keeps 16 of a float's 24 binary digits: 0.1 mm at 8 m, and an eighth of a texel at 8K.
_KEPT_BITS = np.uint32(0xFFFFFF00)
_LEAST_BYTES = 4096


def packed(content: bytes) -> bytes:
    """The same GLB, which only the page can then read; or `content` itself if there is nothing to gain."""
    glb = Glb.parse(content)
    if set(glb.document.get("extensionsRequired", [])) - {"KHR_materials_unlit"}:
        return content
    worlds = [each for node in glb.all("nodes") if extra(node, "ldm3d") for each in glb.primitives(node)]
    indices = {each["indices"] for each in worlds if "indices" in each and each.get("mode", 4) == 4}
    floats = {each["attributes"].get(name) for each in worlds for name in ("POSITION", "TEXCOORD_0")}
    for index, accessor in enumerate(glb.all("accessors")):
        number = accessor.get("bufferView")
        if number is None or len(glb.views[number]) < _LEAST_BYTES or accessor["type"].startswith("MAT"):
            continue
        view = glb.all("bufferViews")[number]
        if "extensions" in view or len(glb.views[number]) % accessor["count"]:
            continue
        rows = np.frombuffer(glb.views[number], np.uint8).reshape(accessor["count"], -1)
        if index in indices or index in floats:
            values = geometry.accessor_array(glb, index)
            if values.nbytes == rows.nbytes:
                rows = (_in_order(values) if index in indices else _rounded(values)).view(np.uint8)
        planes = rows.T.ravel()
        glb.views[number] = zlib.compress(np.diff(planes, prepend=np.uint8(0)).tobytes(), 4)
        view["extensions"] = {EXTENSION: {"stride": rows.shape[1]}}
    if not any(EXTENSION in view.get("extensions", {}) for view in glb.all("bufferViews")):
        return content
    for key in ("extensionsUsed", "extensionsRequired"):
        glb.document.setdefault(key, []).append(EXTENSION)
    return glb.to_bytes()


def _in_order(indices: NDArray[Any]) -> NDArray[Any]:
    """The same triangles, each from its lowest vertex and sorted by that, so that neighbours are alike."""
    faces = indices.reshape(-1, 3)
    turned = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    return turned[np.lexsort((turned[:, 1], turned[:, 0]))]


def _rounded(values: NDArray[Any]) -> NDArray[Any]:
    return (values.view(np.uint32) + np.uint32(128)) & _KEPT_BITS if values.dtype == np.float32 else values
