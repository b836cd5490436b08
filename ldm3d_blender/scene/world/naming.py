"""Telling whether a world's name is only the start of a prompt, which an export must not give away."""

import re

from bpy.types import Object

from . import material
from .embedded import record, title
from .state import is_world

_PROMPT_NAME = "ldm3d_prompt_name"
# Blender's number for a copy.
_COPY = re.compile(r"\.\d{3,}$")
# A name this long that begins a prompt was cut from it, not typed.
_CUT_BYTES = 36
UNNAMED = "World"


def base_name(name: str) -> str:
    return _COPY.sub("", name)


def note_first_name(world: Object) -> None:
    """The name stays when a remix replaces the prompt. A note of "" says that it came from none."""
    world[_PROMPT_NAME] = (
        base_name(world.name) if is_named_after_prompt(world) else world.get(_PROMPT_NAME, "")
    )


def is_named_after_prompt(world: Object) -> bool:
    """Or may be: a world that 0.1.0 remixed has no note, and only its material remembers its first name."""
    name, found, main = base_name(world.name), record(world), material.main(world)
    prompt = " ".join(found.facts.prompt.split())
    is_cut = len(name.encode()) >= _CUT_BYTES and prompt.startswith(name)
    is_first = (
        world.get(_PROMPT_NAME) is None and main and name == base_name(main.name) != title(found.origin.title)
    )
    return bool(is_cut or is_first or name in (prompt, world.get(_PROMPT_NAME)))


def of_prop(obj: Object) -> str:
    """Its name, if the artist gave it. Blender names an instance after its collection, so after a world."""
    if obj.instance_collection and any(map(is_world, obj.instance_collection.all_objects)):
        return "Instance"
    return "Part of the world" if is_world(obj) else obj.name
