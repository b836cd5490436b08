"""Requests for the headset preview."""

from dataclasses import dataclass
from pathlib import Path

from ...settings import (
    PreviewSettings,
)
from . import Request


@dataclass(frozen=True)
class Serve(Request):
    """Runs until cancelled. Once it listens, it writes `qr_output` and reports its address."""

    export: Path
    settings: PreviewSettings
    certificate_folder: Path
    qr_output: Path


@dataclass(frozen=True)
class ForwardOverUsb(Request):
    port: int
