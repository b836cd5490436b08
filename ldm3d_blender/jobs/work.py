"""The modules of `worker`, for naming a function to `requests.call` without importing it.

A type checker sees the real modules. At run time `work.building.fit_room` is only that text, because the
worker's libraries must not load in Blender.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..worker import building as building
    from ..worker import capturing as capturing
    from ..worker import editing as editing
    from ..worker import exporting as exporting
    from ..worker import generating as generating
    from ..worker import importing as importing
    from ..worker import objects as objects
    from ..worker import other_blender as other_blender
    from ..worker import preview as preview
    from ..worker import rendering as rendering
    from ..worker import setup as setup
    from ..worker import upscaling as upscaling
    from ..worker import viewpoints as viewpoints
else:

    class _Module:
        def __init__(self, name):
            self._name = name

        def __getattr__(self, function):
            return f"{self._name}.{function}"

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _Module(name)
