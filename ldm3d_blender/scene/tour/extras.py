"""What an export says about a tour, as the plain JSON that docs/tours.md describes."""

from collections.abc import Mapping

from bpy.types import Collection, Object, Scene

from ...gltf.glb import Json
from . import links, sounds


def of_marker(scene: Scene, obj: Object, ids: Mapping[Collection | None, str]) -> Json:
    """The `extras`, and perhaps the `name`, of the empty node that stands for `obj`; nothing for a prop.

    `ids` are those of the stops in the file. Bytes under the key `bufferView` are stored in a view.
    """
    if links.is_link(obj):
        about = {"to": ids[links.target_of(obj)], "glide": bool(obj[links.GLIDE])}
        return {"name": f"Link to {about['to']}", "extras": {"ldm3d_link": about}}
    if obj.type == "SPEAKER":
        data, playing = sounds.read(scene, obj)
        return {"extras": {"ldm3d_sound": playing | {"bufferView": data}}}
    return {}


def of_world(scene: Scene, world: Object) -> Json:
    """Further fields of the `ldm3d` on the world's node."""
    return {}


def of_stop(scene: Scene, stop: Collection | None, world: Object) -> Json:
    """Further fields of `ldm3d_stop`, which only a file with several stops has."""
    return {}


def of_tour(scene: Scene) -> Json:
    """Further fields of the scene's `ldm3d_tour`. With any, a file with one stop has it too."""
    return {}
