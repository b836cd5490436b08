"""Taking the artist along from one stop to another."""

from typing import Any

from bpy.types import Object

from ..blender.context import scene_of, windows
from ..world import placement

# Metres. A viewport this near to a world's eye is looking from it.
_AT_EYE = 0.5


def step(source: Object, target: Object) -> None:
    """Move the viewports that look from the eye of `source` to that of `target`, facing as they do."""
    start, scene = placement.eye(source), scene_of(source)
    areas: Any = [area for window in windows() if window.scene == scene for area in window.screen.areas]
    for view in (area.spaces.active.region_3d for area in areas if area.type == "VIEW_3D"):
        off = (view.view_location - start).length + view.view_distance
        if view.view_perspective == "PERSP" and off < _AT_EYE * placement.size(source):
            view.view_location += placement.eye(target) - start
