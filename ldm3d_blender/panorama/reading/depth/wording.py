"""Saying how a depth map was read, and what is in doubt."""

from ....settings import ImportSettings
from ...rgbd import DepthMeaning
from ...shape.measured.scene_fit import Fit
from .values import StoredDepth

UNITS = {"m": "metres", "mm": "millimetres"}
# Metres. Cameras on tripods and in hands.
USUAL_HEIGHTS = 0.9, 2.3
_RESCALE = "For a 1.6 m eye, set Unit to None (--unit relative)."


def described(depth: StoredDepth, palette: str) -> str:
    meaning = depth.meaning
    gaps = {"value": "", "sky": "; blank areas are sky", "missing": "; holes are filled in"}[meaning.zero]
    if depth.unit == "relative":
        return f"Depth is {meaning.kind}, {near_end(meaning, palette)}, scaled to a 1.6 m eye{gaps}."
    height = f"the camera {depth.camera_height:.1f} m above the floor"
    return f"Depth is in {UNITS[depth.unit]}, at true scale, with {height}{gaps}. {_RESCALE}"


def doubted(depth: StoredDepth, palette: str, settings: ImportSettings) -> list[str]:
    lines = []
    if rival := depth.rival:
        lines.append(
            f"The kind of depth is in doubt: no reading fits clearly. It might be {rival.kind}, where "
            f"{near_end(rival, palette)}. If the world looks wrong, set Kind and Near Is "
            f"(--depth-kind {rival.kind} --polarity {rival.near_is})."
        )
    if settings.unit == "auto" and not USUAL_HEIGHTS[0] < depth.camera_height < USUAL_HEIGHTS[1]:
        lines.append(f"The unit is in doubt: it puts the camera {depth.camera_height:.1f} m up.")
    return lines


def near_end(reading: DepthMeaning | Fit, palette: str) -> str:
    if palette == "grey":
        return f"near is {reading.near_is}"
    return f"near is the {'high' if reading.near_is == 'bright' else 'low'} end of the {palette} colour map"
