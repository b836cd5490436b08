"""What would be downloaded, with sizes and licences, shown before anything is."""

from typing import Any

from ...progress import size_text
from ...settings import MachineSettings
from .. import lazy
from .basics import draw_text

_RUNTIME = {
    "missing": "AI runtime",
    "broken": "AI runtime, to be repaired",
    "outdated": "AI runtime, to be updated",
}


def draw_downloads(layout: Any, machine: MachineSettings, models: tuple[str, ...], width: float) -> None:
    lacking = lazy.setup.missing(machine, *models)
    if lacking.runtime:
        size = "from your wheels" if machine.wheels else f"about {size_text(lazy.venv.download_bytes())}"
        draw_text(layout, f"{_RUNTIME[lacking.runtime]}: {size}", width, "IMPORT")
    for model in lacking.models.values():
        draw_text(layout, f"{model.title}: {size_text(model.download_bytes)}", width, "IMPORT")
        layout.operator("wm.url_open", text=f"Licence: {model.licence}", icon="URL").url = model.licence_url
    if machine.offline and lacking.needs_network(machine):
        draw_text(layout, "Blender's online access is off.", width, "INTERNET_OFFLINE")
        layout.operator("extensions.userpref_allow_online", text="Allow Online Access")
