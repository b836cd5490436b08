"""Telling whether a world's name is only the start of a prompt, which an export must not give away."""

import re

from bpy.types import Object

from .embedded import record

_PROMPT_NAME = "ldm3d_prompt_name"
# Blender's number for a copy.
_COPY = re.compile(r"\.\d{3,}$")
# A name this long that begins a prompt was cut from it, not typed.
_CUT_BYTES = 36


def note_first_name(world: Object) -> None:
    """The name stays when a remix replaces the prompt."""
    if is_named_after_prompt(world):
        world[_PROMPT_NAME] = _COPY.sub("", world.name)


def is_named_after_prompt(world: Object) -> bool:
    name, prompt = _COPY.sub("", world.name), " ".join(record(world).origin.prompt.split())
    is_cut = len(name.encode()) >= _CUT_BYTES and prompt.startswith(name)
    return is_cut or name in (prompt, world.get(_PROMPT_NAME))
