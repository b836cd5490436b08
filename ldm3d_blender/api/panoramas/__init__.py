"""Tasks that make a panorama folder and return its path: `output`, or else a new one in the history."""

from .depth import estimate_depth, solve, wants_estimate
from .generating import generate, remix, repaint, vary
from .importing import EXAMPLE, import_pictures
from .upscaling import check_upscalable, enlarge, upscale

__all__ = [
    "EXAMPLE",
    "check_upscalable",
    "enlarge",
    "estimate_depth",
    "generate",
    "import_pictures",
    "remix",
    "repaint",
    "solve",
    "upscale",
    "vary",
    "wants_estimate",
]
