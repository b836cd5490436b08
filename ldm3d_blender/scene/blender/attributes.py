"""A mesh's attributes as arrays."""

from typing import Any

import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray


def read(mesh: Mesh, name: str, field: str, width: int, dtype: Any = np.float32) -> NDArray[Any]:
    """(elements, width), with no elements if the mesh lacks the attribute."""
    attribute: Any = mesh.attributes.get(name)
    values = np.empty((len(attribute.data) if attribute else 0, width), dtype)
    if attribute:
        attribute.data.foreach_get(field, values.ravel())
    return values


def write(mesh: Mesh, name: str, field: str, values: NDArray[Any], dtype: Any = np.float32) -> None:
    attribute: Any = mesh.attributes[name]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())
