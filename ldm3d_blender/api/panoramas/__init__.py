"""Tasks that make a panorama folder and return its path: `output`, or else a new one in the history."""

from ...jobs.requests import Region
from .editing import edit, estimate_depth, remix, repaint, solve, upscale, wants_estimate
from .generating import generate, generate_toward, vary
from .importing import EXAMPLE, import_pictures
from .objects import can_find_objects, find_objects, object_at, remove
from .upscaling import check_upscalable, enlarge

__all__ = [
    "EXAMPLE",
    "Region",
    "can_find_objects",
    "check_upscalable",
    "edit",
    "enlarge",
    "estimate_depth",
    "find_objects",
    "generate",
    "generate_toward",
    "import_pictures",
    "object_at",
    "remix",
    "remove",
    "repaint",
    "solve",
    "upscale",
    "vary",
    "wants_estimate",
]
