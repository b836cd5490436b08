"""Which build of torch can run this computer's card, how large it is, and why a card may go unused.

Builds are named as uv's --torch-backend names them. The tables belong to the pinned version of torch.
"""

import math
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass

from . import cards
from .cards import AMD, NVIDIA, Card

CPU, CUDA_12, CUDA_13, ROCM, XPU = "cpu", "cu126", "cu130", "rocm7.2", "xpu"
# What the default package index has on Linux.
STANDARD = CUDA_13

# Gigabytes of wheels for the whole runtime. Those that docs/installing.md calls "about" are estimates.
_GIGABYTES = {
    "linux": {CPU: 0.35, CUDA_12: 3.7, CUDA_13: 2.9, ROCM: 6.7, XPU: 2.3},
    "win32": {CPU: 0.25, CUDA_12: 2.7, CUDA_13: 2.0, XPU: 1.6},
    "darwin": {CPU: 0.25},
}
# For each CUDA build, best first: the compute capabilities that it has kernels for, and its oldest driver.
_CUDA = {CUDA_13: (7.5, math.inf, 580), "cu132": (7.5, math.inf, 580), CUDA_12: (5.0, 9.0, 525)}
_ROCM_TARGETS = {"gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1102"}
_ROCM_TARGETS |= {"gfx900", "gfx906", "gfx1103", "gfx1150", "gfx1151", "gfx1200", "gfx1201"}
_RADEON_780M = "gfx1103"
# The RX 6700 to 6400 run gfx1030's kernels when ROCm is told that they are one.
_LIKE_GFX1030 = {"gfx1031", "gfx1032", "gfx1034"}
# How the PCI device IDs of Arc cards, and of the Core Ultra's Arc graphics, begin.
_ARC_IDS = "56", "e2", "7d55", "7d51", "64a0", "b08"
_SET_UP_AGAIN = "press Set Up in the preferences (from a clone, run `setup --runtime`)"


@dataclass(frozen=True)
class Support:
    """The builds for a card, best first, and what stops even those from running it, with the remedy."""

    card: Card
    builds: tuple[str, ...] = ()
    obstacle: str = ""


def wanted() -> tuple[str, ...]:
    """The builds that would serve this computer, best first."""
    if sys.platform != "darwin" and (forced := os.environ.get("LDM3D_TORCH_BACKEND", "auto")) not in (
        "",
        "auto",
    ):
        return (forced,)
    best = _best_support()
    return best.builds if best and best.builds else (CPU,)


def download_bytes(build: str) -> int:
    """For a build that is not in the table, as much as the largest."""
    sizes = _GIGABYTES.get(sys.platform, _GIGABYTES["linux"])
    return int(sizes.get(build, max(sizes.values())) * 1e9)


def why_gpu_is_unused(installed: str) -> str:
    """The cause and the remedy when the build `installed` finds no GPU that works; empty if there is none."""
    best = _best_support()
    if best is None or best.obstacle:
        return best.obstacle if best else ""
    if installed not in best.builds:
        return (
            f"This PyTorch ({installed}) was not built for your {best.card.name}. "
            f"To get one that was, clear Use This Python and {_SET_UP_AGAIN}."
        )
    return f"Your {best.card.name} does not work with its driver. Update that, restart, and {_SET_UP_AGAIN}."


def rocm_variables(targets: Collection[str]) -> dict[str, str]:
    """The override holds for every GPU, so it must not be set beside a better one with kernels of its own."""
    needs_override = _LIKE_GFX1030.intersection(targets) and _ROCM_TARGETS.isdisjoint(
        {*targets} - {_RADEON_780M}
    )
    return {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"} if needs_override else {}


def _best_support() -> Support | None:
    def merit(support: Support) -> tuple[bool, int, float]:
        vendor, architecture = support.card.vendor, support.card.architecture
        capability = float(architecture or 0) if vendor == NVIDIA else 0
        return bool(support.builds), {NVIDIA: 2, AMD: 1}.get(vendor, 0), capability

    rules = {NVIDIA: _nvidia, AMD: _amd}
    return max((rules.get(card.vendor, _intel)(card) for card in cards.detect()), key=merit, default=None)


def _nvidia(card: Card) -> Support:
    if not card.architecture:
        remedy = f"Install NVIDIA's current driver, then {_SET_UP_AGAIN}."
        return Support(card, obstacle=f"Your {card.name} has no driver that PyTorch can use. {remedy}")
    capability, driver = float(card.architecture), int(card.driver.partition(".")[0])
    drivers = {build: oldest for build, (low, high, oldest) in _CUDA.items() if low <= capability <= high}
    if not drivers:
        return Support(card, obstacle=f"Your {card.name} is too old: PyTorch needs a GTX 750 or later.")
    if usable := tuple(build for build, oldest in drivers.items() if driver >= oldest):
        return Support(card, usable)
    # Installed all the same, so that updating the driver is all that is left to do.
    build = min(drivers, key=drivers.__getitem__)
    needs = f"needs driver {drivers[build]} or later, and has {card.driver}"
    return Support(card, (build,), f"Your {card.name} {needs}. Update it, then restart Blender.")


def _amd(card: Card) -> Support:
    if sys.platform == "win32":
        remedy = "If AMD offers a PyTorch for your card, install it and choose it as Use This Python."
        return Support(card, obstacle=f"PyTorch's own builds run your {card.name} only on Linux. {remedy}")
    if card.architecture not in _ROCM_TARGETS | _LIKE_GFX1030:
        return Support(
            card,
            obstacle=f"PyTorch cannot run your {card}: it needs a Radeon RX 6000 or later, or an RX Vega.",
        )
    if not cards.may_use_rocm():
        remedy = "Add yourself to the group render, then log in again."
        return Support(card, (ROCM,), f"You may not compute on your {card.name}. {remedy}")
    return Support(card, (ROCM,))


def _intel(card: Card) -> Support:
    if card.architecture.startswith(_ARC_IDS) or "Arc" in card.name:
        return Support(card, (XPU,))
    return Support(card, obstacle=f"PyTorch cannot run your {card.name}: of Intel's graphics it needs Arc.")
