"""The kinds of array that pictures and meshes are made of."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.intp]
Labels = NDArray[np.uint16]
Mask = NDArray[np.bool_]
# Height, then width.
Size = tuple[int, ...]
# The axes along which a picture continues from its far edge.
Wrap = Literal["none", "x", "y", "xy"]
PANORAMA: Wrap = "x"
