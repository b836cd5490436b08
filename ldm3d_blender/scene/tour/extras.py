"""What an export says about a tour, as the plain JSON that docs/tours.md describes."""

from collections.abc import Mapping

from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...gltf.glb import Json
from ..blender.context import metres_per_unit
from ..world import embedded, mesh_object, modifier, placement
from . import branding, links, notes, sounds, stops, views


def of_marker(scene: Scene, obj: Object, ids: Mapping[Collection | None, str]) -> Json:
    """The `extras`, and perhaps the `name`, of the empty node that stands for `obj`; nothing for a prop.

    `ids` are those of the stops in the file. Bytes under the key `bufferView` are stored in a view.
    """
    if links.is_link(obj):
        stop = links.target_of(obj)
        about: Json = {"to": ids[stop], "glide": bool(obj[links.GLIDE])}
        if stop and (world := stops.world_of(stop)):
            about |= views.read(obj, world)
        return {"name": f"Link to {about['to']}", "extras": {"ldm3d_link": about}}
    if notes.is_note(obj):
        return {"extras": {"ldm3d_note": notes.read(obj)}}
    if obj.type == "SPEAKER":
        data, playing = sounds.read(scene, obj)
        return {"extras": {"ldm3d_sound": playing | {"bufferView": data}}}
    return {}


def of_world(scene: Scene, world: Object) -> Json:
    """Further fields of the `ldm3d` on the world's node."""
    about: Json = views.read(world, world)
    if scene.get(branding.BRANDING, {}).get("measuring"):
        far = mesh_object.FAR_KNEE * modifier.get_control(world, modifier.FAR_DISTANCE)
        about |= {
            "to_scale": _is_to_scale(scene, world),
            "sky_distance": far * placement.size(world, Matrix()),
        }
    return about


def of_stop(scene: Scene, stop: Collection | None, world: Object) -> Json:
    """Further fields of `ldm3d_stop`, which only a file with several stops has."""
    ordered = stops.in_order(scene)
    return {"order": ordered.index(world) if world in ordered else len(ordered)}


def of_tour(scene: Scene) -> Json:
    """Further fields of the scene's `ldm3d_tour`. With any, a file with one stop has it too."""
    return branding.read(scene)


def _is_to_scale(scene: Scene, world: Object) -> bool:
    """Whether the depth is in true metres, which a viewpoint's are not, or the artist has set the scale."""
    record = embedded.record(world)
    is_metric = record.meaning.metres is not None and record.facts.offset is None
    return is_metric or abs(placement.size(world) * metres_per_unit(scene) - 1) > 1e-3
