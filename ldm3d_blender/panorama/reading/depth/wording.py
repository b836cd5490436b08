"""Saying how a depth map was read."""

from ...rgbd import DepthMeaning
from .values import StoredDepth


def described(depth: StoredDepth, palette: str) -> str:
    meaning = depth.meaning
    if depth.unit == "relative":
        parts = [f"Depth is {meaning.kind}", near_end(meaning, palette), "scaled to a 1.6 m eye"]
    else:
        parts = [f"Depth is in {'metres' if depth.unit == 'm' else 'millimetres'}", "at true scale"]
    parts += {"value": [], "sky": ["blank areas are sky"], "missing": ["holes are filled in"]}[meaning.zero]
    return ", ".join(parts) + "."


def near_end(meaning: DepthMeaning, palette: str) -> str:
    if palette == "grey":
        return f"near is {meaning.near_is}"
    return f"near is the {'high' if meaning.near_is == 'bright' else 'low'} end of the {palette} colour map"
