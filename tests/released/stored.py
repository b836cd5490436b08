"""What earlier releases stored, and how to measure a world from it."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ldm3d_blender.panorama.sphere import pixel_directions

FILES = Path(__file__).parent / "files"

EYE = Vector((0, 0, 1.6))


def distances(obj):
    """From the eye to the nearest surface, in the object's own space; all beyond 30 m is alike."""
    tree = BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get())
    rays = pixel_directions(29, 59).reshape(-1, 3)
    return np.array([min(tree.ray_cast(EYE, Vector(ray))[3] or np.nan, 30) for ray in rays])
