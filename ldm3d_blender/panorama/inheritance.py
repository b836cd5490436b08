"""What the result of an edit takes over from its source. No pipeline decides this for itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..edits import Edit
from ..imaging.arrays import Floats
from .rgbd import Rgbd
from .shape.distances import SKY_DISTANCE, sky_mask
from .shape.stored import StoredShape, on_grid
from .shape.updating import joined, solved, up_to_date
from .source import Source


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshaped(Rgbd):
    """From an edit that knows its region's shape. `distance` replaces that of the source's solved shape."""

    distance: Floats


def inherited(source: Source, made: Rgbd, edit: Edit) -> Rgbd:
    """The source, with only what `edit` changes taken from `made`. A field added to `Rgbd` or `Facts` thus
    survives every edit, unless it is dropped here."""
    was, changes = source.rgbd, edit.changes
    if changes == "objects":
        # The picture is still the one that its seed and settings made. No solve improves on a capture.
        is_captured = bool(source.stored and source.stored.shape.is_captured)
        origin = replace(was.origin, parent=source.folder.name, keeps_shape=is_captured)
        return replace(was, objects=made.objects, origin=origin)
    is_new_picture = changes in ("color", "all")
    facts = replace(was.facts, has_depth=was.facts.has_depth or changes in ("depth", "all"))
    if is_new_picture:
        facts = replace(facts, prompt=made.origin.prompt)
    if is_new_picture or changes == "size":
        facts = replace(facts, upscaler=made.facts.upscaler)
    origin = replace(
        made.origin,
        operation=edit.name,
        title=made.origin.title if is_new_picture else was.origin.title,
        prompt=facts.prompt,
        parent=source.folder.name,
        keeps_shape=changes in ("size", "region", "color"),
    )
    result = replace(was, color=made.color, origin=origin, facts=facts)
    match changes:
        case "size":
            return replace(result, depth=made.depth)
        case "region":
            # Only the pipeline knows which objects it has painted over.
            return replace(result, depth=made.depth, objects=made.objects)
        case "color":
            return replace(result, exr=None, hidden=None, named={})
        case "depth":
            return replace(result, depth=made.depth, meaning=made.meaning, second_depth=made.second_depth)
        case "all":
            return Rgbd(made.color, made.depth, made.meaning, origin, facts=facts)


def inherited_shape(source: Source, result: Rgbd, edit: Edit, drawn: Rgbd | None = None) -> StoredShape:
    """Of the panorama that `inherited` gave: the source's own, wherever the depth is the same.

    `drawn` is what the pipeline gave.
    """
    if not result.origin.keeps_shape:
        return solved(result, source.stored.place if source.stored else "auto")
    before = source.solved
    if edit.changes == "size":
        return StoredShape.of(before.shape, result.depth, before.place)
    if isinstance(drawn, Reshaped):
        return StoredShape.of(replace(before.shape, distance=drawn.distance), result.depth, before.place)
    # The second opinion is of the old picture, so it has no say in the region.
    return up_to_date(before, replace(result, second_depth=None), is_repaint=True)


def with_second_depth(source: Source, result: Rgbd, edit: Edit, shape: Callable[[], StoredShape]) -> Rgbd:
    """`result`, with a second depth map made to agree with the new shape in an edited region.

    `shape` waits for the `inherited_shape`, and is called only if that is needed.
    """
    if edit.changes != "region" or (disparity := result.second_depth) is None or shape() is source.solved:
        return result
    old, new = (on_grid(each.shape.distance, len(disparity)) for each in (source.solved, shape()))
    metres = joined(1 / disparity.clip(1 / SKY_DISTANCE), new, old != new)
    patched = np.where(old != new, (1 / metres).clip(0, 1) * ~sky_mask(metres), disparity)
    return replace(result, second_depth=patched)
