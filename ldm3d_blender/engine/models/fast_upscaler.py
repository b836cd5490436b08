"""Finding the Fast upscaler's one weight file, or fetching it from its makers."""

import os
from pathlib import Path

from ...catalog import FAST
from ...errors import UserError
from ...progress import Reporter
from ...settings import MachineSettings
from ...settings.machine import expanded


def locate(chosen: str, machine: MachineSettings, reporter: Reporter) -> Path:
    """The .pth file `chosen`; or else the machine's own copy; or else the download, fetched if need be."""
    chosen = chosen.strip() or machine.fast_file
    if not chosen:
        return fetch(machine, reporter)
    if not os.path.isfile(expanded(chosen)):  # noqa: PTH113 (Path's own raises on a name that is too long)
        raise UserError(f"There is no upscaler file at {chosen}.", f"Choose a file such as {FAST.file_name}.")
    return expanded(chosen).resolve()


def fetch(machine: MachineSettings, reporter: Reporter) -> Path:
    folder = FAST.folder(machine.data_path)
    if not FAST.is_downloaded(machine.data_path):
        # Slow to import, and seldom needed.
        from .connection import network_advice
        from .download import RemoteFile, announce, download, offline_error

        if machine.offline:
            raise offline_error(FAST)
        announce(FAST, reporter)
        url = os.environ.get("LDM3D_FAST_URL") or FAST.url
        with network_advice(FAST.title, "its server", folder):
            download(
                FAST, [RemoteFile(FAST.file_name, url, FAST.download_bytes, FAST.sha256)], folder, reporter
            )
    return folder / FAST.file_name
