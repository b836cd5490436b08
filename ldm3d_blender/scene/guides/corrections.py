"""Reading a world's corrections, and keeping its corrected regions."""

from bpy.types import Object

from ...panorama.corrections import description
from ...panorama.corrections.description import Corrections, RegionCorrection
from ..world import embedded, lifecycle, material, mesh_object
from ..world.state import state
from . import objects


def corrections_of(world: Object) -> Corrections:
    return Corrections(objects.triangles(world, objects.guides_of(world)), regions_of(world))


def regions_of(world: Object) -> tuple[RegionCorrection, ...]:
    return description.from_json(state(world).get("regions", "[]"))


def set_regions(world: Object, regions: tuple[RegionCorrection, ...]) -> None:
    state(world)["regions"] = description.to_json(regions)


def is_behind(world: Object) -> bool:
    """Whether a guide has changed since the mesh was built."""
    return corrections_of(world).checksum() != lifecycle.built_with(world)


def can_follow(world: Object) -> bool:
    """A layered mesh has fixed cuts, so it cannot take a new shape and keep the artist's work on it."""
    return lifecycle.mesh_settings(world).mesh == "sphere" or not (
        mesh_object.is_edited(world) or embedded.is_fill_retouched(material.fill(world))
    )
