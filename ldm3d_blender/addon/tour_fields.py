"""Controls for the branding and for the active note. What they hold is stored as plain custom properties."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatVectorProperty, PointerProperty, StringProperty
from bpy.types import PropertyGroup

# The keys are spelled out, so that enabling the extension does not load the scene package.
BRANDING, NOTE = "ldm3d_branding", "ldm3d_note"


def holder(scene: Any, key: str) -> Any:
    """What has the custom property `key`: the scene, or the active object, which may be None."""
    return scene if key == BRANDING else bpy.context.active_object


def stored(scene: Any, key: str) -> Any:
    return (holder(scene, key) or {}).get(key, {})


def store(scene: Any, key: str, name: str, value: Any) -> None:
    if key == BRANDING and key not in scene:
        scene[key] = {}
    stored(scene, key)[name] = value
    if (key, name) == (NOTE, "title") and value:
        holder(scene, key).name = value


def _field(
    kind: Any, key: str, name: str, label: str, description: str, unset: Any = "", **options: Any
) -> Any:
    return kind(
        name=label,
        description=description,
        get=lambda group: stored(group.id_data, key).get(name, unset),
        set=lambda group, value: store(group.id_data, key, name, value),
        **options,
    )


class TourFields(PropertyGroup):
    __annotations__ = {
        name: _field(StringProperty, BRANDING, name, label, description)
        for name, label, description in (
            ("title", "Title", "The tour's name, on the page and in a shared link"),
            ("description", "Description", "Shown when a visitor opens the title, and in a shared link"),
            (
                "contact",
                "Contact",
                "A line in which a telephone number, email or web address can be followed",
            ),
            (
                "address",
                "Web Address",
                "Where the web folder will be. A shared link needs it to show a picture",
            ),
        )
    }
    __annotations__ |= {
        "accent": _field(
            FloatVectorProperty,
            BRANDING,
            "accent",
            "Accent",
            "The colour of markers and buttons",
            (1, 1, 1),
            subtype="COLOR_GAMMA",
            min=0,
            max=1,
        ),
        "floor_plan": _field(
            BoolProperty, BRANDING, "floor_plan", "Floor Plan", "Show the place from above", True
        ),
        "measuring": _field(
            BoolProperty, BRANDING, "measuring", "Measuring", "Let visitors measure lengths", False
        ),
        "note_title": _field(StringProperty, NOTE, "title", "Title", "Shown under the note's marker"),
        "note_text": _field(StringProperty, NOTE, "text", "Text", "Shown when the note is opened"),
        "note_address": _field(
            StringProperty, NOTE, "address", "Address", "A web page, email or telephone number"
        ),
    }

    @classmethod
    def register(cls) -> None:
        types: Any = bpy.types
        types.Scene.ldm3d_tour_fields = PointerProperty(type=cls)

    @classmethod
    def unregister(cls) -> None:
        types: Any = bpy.types
        del types.Scene.ldm3d_tour_fields
