"""Telling whether a world's name is only the start of a prompt, which an export must not give away."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import bpy
from bpy.types import Object

from ..blender.context import is_linked
from .embedded import record, title
from .state import is_world

_PROMPT_NAME = "ldm3d_prompt_name"
# Blender's number for a copy.
_COPY = re.compile(r"\.\d{3,}$")
# A name this long that begins a prompt was cut from it, not typed.
_CUT_BYTES = 36
# What Blender and this extension put round a world's name, for its links, actions, materials and images.
_DERIVED = r"(?:To )?(?:{})(?=$|\.\d{{3}}|Action|[ _](?:color|depth|fill|baked))"
UNNAMED = "World"


def base_name(name: str) -> str:
    return _COPY.sub("", name)


def note_first_name(world: Object) -> None:
    """The name stays when a remix replaces the prompt."""
    if is_named_after_prompt(world):
        world[_PROMPT_NAME] = base_name(world.name)


def without_prompts() -> Callable[[str], str]:
    """Cleans a name that was derived from a world's, which stays behind when the world is renamed."""
    worlds = filter(is_world, bpy.data.objects)
    first = {name for each in worlds for name in (title(record(each).facts.prompt), each.get(_PROMPT_NAME))}
    # An image goes by its file's name.
    forms = [re.escape(form) for name in first if name for form in (name, bpy.path.clean_name(name))]
    pattern = re.compile(_DERIVED.format("|".join(forms) or "(?!)"))
    return lambda name: UNNAMED + name[found.end() :] if (found := pattern.match(name)) else name


@contextmanager
def prompts_hidden() -> Iterator[None]:
    """Renames what would give a prompt away, for an exporter whose file cannot be cleaned afterwards."""
    data = bpy.data
    cleaned = without_prompts()
    with ExitStack() as undo:
        for each in (*data.objects, *data.meshes, *data.materials, *data.images, *data.collections):
            if not is_linked(each) and cleaned(each.name) != each.name:
                undo.callback(setattr, each, "name", each.name)
                each.name = cleaned(each.name)
        yield


def is_named_after_prompt(world: Object) -> bool:
    name, prompt = base_name(world.name), " ".join(record(world).facts.prompt.split())
    is_cut = len(name.encode()) >= _CUT_BYTES and prompt.startswith(name)
    return is_cut or name in (prompt, world.get(_PROMPT_NAME))
