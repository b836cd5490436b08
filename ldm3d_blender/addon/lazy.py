"""Modules imported when first used, so that enabling the extension loads neither numpy nor Pillow."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ..runtime import pillow

if TYPE_CHECKING:
    from .. import files as files
    from ..api import panoramas as panoramas
    from ..api import preview as preview
    from ..api import setup as setup
    from ..api import textures as textures
    from ..api import worlds as worlds
    from ..api.worlds import correcting as correcting
    from ..panorama import library as library
    from ..panorama import store as store
    from ..runtime import venv as venv
    from ..scene.guides import corrections as corrections
    from ..scene.guides import objects as objects
    from ..scene.lighting import staging as staging
    from ..scene.textures import pairs as pairs
    from ..scene.tour import links as links
    from ..scene.tour import notes as notes
    from ..scene.tour import sounds as sounds
    from ..scene.tour import stops as stops
    from ..scene.tour import viewpoints as viewpoints
    from ..scene.tour import views as views
    from ..scene.viewport import first_look as first_look
    from ..scene.viewport import gaze as gaze
    from ..scene.viewport import masks as masks
    from ..scene.viewport import selected_region as selected_region
    from ..scene.world import destination as destination
    from ..scene.world import embedded as embedded
    from ..scene.world import lifecycle as lifecycle
    from ..scene.world import modifier as modifier
    from ..scene.world import placement as placement
    from ..scene.world import state as state
    from . import gallery as gallery
    from . import headset as headset
    from . import icons as icons
    from . import session as session
else:
    _PACKAGES = {
        "..": "files",
        "..api.": "panoramas preview setup textures worlds",
        "..api.worlds.": "correcting",
        "..panorama.": "library store",
        "..runtime.": "venv",
        "..scene.guides.": "corrections objects",
        "..scene.lighting.": "staging",
        "..scene.textures.": "pairs",
        "..scene.tour.": "links notes sounds stops viewpoints views",
        "..scene.viewport.": "first_look gaze masks selected_region",
        "..scene.world.": "destination embedded lifecycle modifier placement state",
        ".": "gallery headset icons session",
    }
    _MODULES = {name: package + name for package, names in _PACKAGES.items() for name in names.split()}

    def __getattr__(name: str) -> ModuleType:
        if name not in _MODULES:
            raise AttributeError(name)
        pillow.restore()
        return importlib.import_module(_MODULES[name], __package__)
