"""Modules imported when first used, so that enabling the extension loads neither numpy nor Pillow."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .. import files as files
    from ..api import panoramas as panoramas
    from ..api import setup as setup
    from ..api import textures as textures
    from ..api import worlds as worlds
    from ..jobs import requests as requests
    from ..jobs import runtime as runtime
    from ..jobs import status as status
    from ..panorama import library as library
    from ..panorama import store as store
    from ..scene import arrival as arrival
    from ..scene import first_look as first_look
    from ..scene import gaze as gaze
    from ..scene import lighting as lighting
    from ..scene import masks as masks
    from ..scene import textures as texture_pairs
    from ..scene import world as world
    from . import gallery as gallery
    from . import headset as headset
    from . import icons as icons
    from . import session as session

    __all__ = ["texture_pairs"]
else:
    _PACKAGES = {
        "..": "files",
        "..api.": "panoramas setup textures worlds",
        "..jobs.": "requests runtime status",
        "..panorama.": "library store",
        "..scene.": "arrival first_look gaze lighting masks world",
        ".": "gallery headset icons session",
    }
    _MODULES = {name: package + name for package, names in _PACKAGES.items() for name in names.split()}
    _MODULES["texture_pairs"] = "..scene.textures"

    def __getattr__(name: str) -> ModuleType:
        if name not in _MODULES:
            raise AttributeError(name)
        return importlib.import_module(_MODULES[name], __package__)
