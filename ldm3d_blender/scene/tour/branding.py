"""What a tour says of itself, and which tools its page offers: one custom property of the scene."""

import bpy
from bpy.types import Scene

from ...gltf.glb import Json
from . import pictures

BRANDING = "ldm3d_branding"
_WORDS = ("title", "description", "contact", "address")
_LOGO_SIDE = 384


def read(scene: Scene) -> Json:
    """What the artist has set, as in docs/tours.md."""
    held = scene.get(BRANDING, {})
    about: Json = {name: str(held[name]) for name in _WORDS if held.get(name)}
    about |= {name: bool(held[name]) for name in ("floor_plan", "measuring") if name in held}
    if accent := held.get("accent"):
        about["accent"] = "#" + bytes(round(255 * each) for each in accent).hex()
    if isinstance(logo := held.get("logo"), bpy.types.Image):
        about["logo"] = pictures.data_uri(logo, _LOGO_SIDE)
    return about
