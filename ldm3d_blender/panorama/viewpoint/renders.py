"""The files that the rendering Blender leaves for the worker. Each view's are in a numbered folder."""

COLOR, LIGHT, DEPTH, LABELS = "color.tga", "light.exr", "depth.exr", "labels.exr"
# What the worker tells the colour pass, and the hidden tiles that come of it.
PLAN, ATLAS = "plan.npz", "atlas.tga"
# Rows of the render that tells whether the scene is lit.
PROBE_HEIGHT = 32
# No mesh is built on a finer grid.
MAX_DEPTH_HEIGHT = 1024


def head_depth(index: int) -> str:
    return f"head {index}.exr"


def depth_height(width: int) -> int:
    return min(width // 2, MAX_DEPTH_HEIGHT)


def overscan(height: int) -> int:
    """Columns rendered past the seam on each side, so that the denoiser does not take it for an edge."""
    return min(height // 16, 32)
