"""How long an upscale should take, from how long the last one took on this machine."""

import json
from contextlib import suppress
from pathlib import Path

from ..progress import duration_text
from ..settings import UpscaleSettings

FILE = "upscale_times.json"
# Seconds for each unit of `_work` on two cores of a CPU with bfloat16.
_CPU_RATES = {"fast": 0.5, "ldm3d": 280.0}
# LDM3D-SR's work at each quality, against Standard's 20 steps.
_QUALITY_WORK = {"draft": 0.22, "standard": 1.0, "best": 1.9}
# In smaller jobs, fixed costs hide the rate.
_LEAST_PIXELS = 2**20


def expected(data_folder: Path, settings: UpscaleSettings, pixels: int) -> str:
    """In words, for a result of so many pixels."""
    rate = _rates(data_folder).get(settings.upscaler)
    seconds = (rate or _CPU_RATES[settings.upscaler]) * _work(settings, pixels)
    return duration_text(seconds) + ("" if rate else " on a CPU")


def record(data_folder: Path, settings: UpscaleSettings, pixels: int, seconds: float) -> None:
    if pixels >= _LEAST_PIXELS and not settings.reference:
        rates = _rates(data_folder) | {settings.upscaler: seconds / _work(settings, pixels)}
        # A forecast is not worth failing a finished job for.
        with suppress(OSError):
            (data_folder / FILE).write_text(json.dumps(rates), encoding="utf-8")


def _rates(data_folder: Path) -> dict[str, float]:
    try:
        return {name: float(rate) for name, rate in json.loads((data_folder / FILE).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _work(settings: UpscaleSettings, pixels: int) -> float:
    """In megapixels, at ×4 and Standard quality."""
    if settings.upscaler == "fast":
        # The network always draws four times its input's size, and ×8 takes two passes.
        return pixels / 1e6 * {2: 4, 4: 1, 8: 1.25}[settings.scale]
    share = _QUALITY_WORK[settings.quality]
    if settings.steps:
        # Encoding and decoding cost two guided steps. A draft runs 0.4 of its steps, at half the cost.
        share = (settings.steps * 0.2 + 2.75 if settings.is_draft else settings.steps + 2) / 22
    return pixels / 1e6 * share
