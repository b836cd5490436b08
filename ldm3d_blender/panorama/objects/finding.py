"""Finding whole objects, by prompting a segmentation model where the depth and the room suggest one.

A few wide views are searched first. Then each find is outlined again from close by.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ...imaging.arrays import Bytes, Floats, Ints, Labels, Mask
from ...imaging.filters import closing, dilate
from ...progress import Reporter
from ..rgbd import Rgbd
from ..shape.distances import Shape
from ..shape.structure.regions import components
from ..sphere import pixel_directions
from .parts import LEAST_AREA, Kind, assembled, kind_of
from .relief import Relief
from .views import WideView

# From prompts to logits (masks, side, side) and the model's own guess at each mask's IoU. A prompt is
# places in the view, (points, 2), with a kind for each.
Prompter = Callable[[Floats, list[int]], tuple[Floats, Floats]]
# Encodes a view of a panorama.
Segmenter = Callable[[Bytes, WideView], Prompter]
INSIDE, BOX = [1], [2, 3]

STAGE = "Finding objects"
ROWS, MOST_ROWS = 256, 1024
VIEWS = (
    *(WideView(72 * step + 36, -15, 125) for step in range(5)),
    WideView(0, -90, 200),
    WideView(0, 90, 130),
)
# Metres. Furniture that the depth misses is sought along the walls, this high.
LOW_ON_WALL = 0.15, 0.7
# The model's own guess at a mask's IoU, for it to count at all, and to need no second prompt.
LEAST_SCORE, SURE = 0.5, 0.8
# Degrees between prompts, and half the pixels across the thinnest patch that gets one.
SPACING, THINNEST = 5, 1.5
# Degrees between the views that answer clicks, and their widths: the second is for what the first cuts off.
CLICK_STEP, CLICK_WIDTHS = 45, (100, 200)
MOST_PROMPTS, MOST_BOXES, MOST_CLOSE_VIEWS = 140, 12, 5


@dataclass(frozen=True, eq=False)
class Find:
    """`logits` is a square picture of the view, positive on the object; `mask` is on the search's grid."""

    view: WideView
    logits: Floats
    score: float
    mask: Mask
    kind: Kind


def find_objects(rgbd: Rgbd, shape: Shape, segment: Segmenter, reporter: Reporter) -> Labels:
    """Labels at the picture's size, from 512 to 1024 rows."""
    search = _Search(reduced(rgbd.color), Relief.of(rgbd, shape, ROWS), segment)
    search.try_points(reporter)
    search.try_boxes(reporter)
    parts = search.outlined(search.distinct(), reporter)
    wholes = assembled([each.mask for each in parts], [each.kind for each in parts], search.relief)
    return _labels(parts, wholes, _label_rows(rgbd.color))


class _Search:
    def __init__(self, color: Bytes, relief: Relief, segment: Segmenter) -> None:
        self.color, self.relief, self.segment = color, relief, segment
        self.rays = pixel_directions(ROWS, 2 * ROWS)
        self.prompters: dict[WideView, Prompter] = {}
        self.pixels: dict[WideView, tuple[Ints, Ints]] = {}
        self.finds: list[Find] = []

    def try_points(self, reporter: Reporter) -> None:
        """Each prompt goes to the middle of the widest patch that no answer has explained yet."""
        relief = self.relief
        is_low = relief.is_wall & (relief.height > LOW_ON_WALL[0]) & (relief.height < LOW_ON_WALL[1])
        is_open = relief.stands_out | is_low
        for done in range(MOST_PROMPTS):
            reporter.progress(STAGE, done, 1.5 * MOST_PROMPTS)
            inset = _inset(is_open)
            if not (widths := (inset > THINNEST) * inset * np.sqrt(relief.areas)).any():
                return
            ray = self.rays.reshape(-1, 3)[widths.argmax()]
            view = _best_view(ray[None])
            is_open &= self.rays @ ray < np.cos(np.radians(SPACING))
            answers = self._ask(view, view.places(ray[None]), INSIDE)
            self.finds += answers
            for each in answers:
                if each.score > SURE:
                    is_open &= ~each.mask | (relief.stands_out & (each.kind == "room"))

    def try_boxes(self, reporter: Reporter) -> None:
        """A box goes round each patch that stands out, for things that points find only in parts."""
        standing = [each.mask for each in self.distinct() if each.kind == "standing"]
        unexplained = self.relief.stands_out & ~dilate(sum(standing, np.zeros_like(self.relief.is_floor)), 2)
        patches = components(_inset(unexplained) > THINNEST)
        sizes = np.bincount(patches.ravel(), self.relief.areas.ravel())
        for patch in np.argsort(-sizes[1:])[: min(MOST_BOXES, np.count_nonzero(sizes[1:] > LEAST_AREA))] + 1:
            reporter.check_cancelled()
            rays = self.rays[dilate(patches == patch, 2)]
            view = _best_view(rays)
            answers = self._ask(view, _box(view.places(rays)), BOX)
            self.finds += [
                each for each in answers if sum(each.mask[one].mean() > 0.5 for one in standing) < 2
            ]

    def distinct(self) -> list[Find]:
        """The finds that are no part of a better one."""
        kept: list[Find] = []
        taken = np.zeros_like(self.relief.is_floor)
        things = (each for each in self.finds if each.kind != "room")
        for find in sorted(
            things, key=lambda one: (one.kind == "flat", -self.relief.area(one.mask) * one.score**4)
        ):
            if taken[find.mask].mean() < 0.5:
                kept.append(find)
                taken |= find.mask
        return kept

    def outlined(self, finds: list[Find], reporter: Reporter) -> list[Find]:
        """What stands is outlined again in a closer view, which shows its legs."""
        close: list[WideView] = []
        result = []
        for done, find in enumerate(finds):
            reporter.progress(STAGE, 2 * len(finds) + done, 3 * len(finds))
            if find.kind != "standing":
                result.append(find)
                continue
            rays = self.rays[dilate(find.mask)]
            wanted = WideView.around(rays, spare=1.2, narrowest=60)
            fitting = (
                each for each in close if each.degrees < 1.5 * wanted.degrees and _margin(each, rays) > 0.04
            )
            is_closer = wanted.degrees < 0.8 * find.view.degrees or _margin(find.view, rays) < 0.02
            if not (view := next(fitting, None)):
                view = wanted if is_closer and len(close) < MOST_CLOSE_VIEWS else find.view
                close += [view] * (view is wanted)
            answers = self._ask(view, _box(view.places(rays)), BOX)
            kept = [
                each for each in answers if each.mask[find.mask].mean() > 0.85 and each.kind == "standing"
            ]
            result.append(max(kept, key=lambda each: each.score, default=find))
        return result

    def _ask(self, view: WideView, places: Floats, kinds: list[int]) -> list[Find]:
        if view not in self.prompters:
            self.prompters[view] = self.segment(self.color, view)
        logits, scores = self.prompters[view](places, kinds)
        if view not in self.pixels:
            side = 2 * logits.shape[1]
            at = np.floor(view.places(self.rays) * side).clip(-1, side).astype(np.intp) + 1
            self.pixels[view] = at[..., 1], at[..., 0]
        finds = []
        for each, score in zip(logits, scores.tolist(), strict=True):
            if score > LEAST_SCORE:
                each = tidied(each)
                mask = np.pad(cv2.resize(each, None, fx=2, fy=2) > 0, 1)[self.pixels[view]]
                finds.append(Find(view, each, score, mask, kind_of(mask, self.relief)))
        return finds


def outline_at(color: Bytes, ray: Floats, segment: Segmenter) -> Mask:
    """The thing along the unit vector `ray`. Nearby rays share a view, so that it is encoded once."""
    aimed = WideView.toward(ray, 0)
    longitude, latitude = (
        CLICK_STEP * round(each / CLICK_STEP) for each in (aimed.longitude, aimed.latitude)
    )
    for degrees in CLICK_WIDTHS:
        view = WideView(longitude % 360, latitude, degrees)
        answers, scores = segment(color, view)(view.places(ray[None]), INSIDE)
        # Its answers are a whole, a part and a part of that, and it is surest of small plain ones.
        is_good = scores > scores.max() - 0.15
        logits = tidied(answers[((answers > 0).sum(axis=(1, 2)) * is_good).argmax()])
        if max(logits[[0, -1]].max(), logits[:, [0, -1]].max()) < 0:
            break
    return view.on_panorama(logits, _label_rows(color), -1) > 0


def reduced(color: Bytes) -> Bytes:
    """No finer than the views look, so that a large picture costs one pass."""
    rows = min(len(color), MOST_ROWS)
    return np.asarray(cv2.resize(color, (2 * rows, rows), interpolation=cv2.INTER_AREA))


def _label_rows(color: Bytes) -> int:
    return int(np.clip(len(color), 2 * ROWS, MOST_ROWS))


def tidied(logits: Floats) -> Floats:
    """Without the specks and pinholes that are small beside the object."""
    for sign in (1, -1):
        _, parts, stats, _ = cv2.connectedComponentsWithStats((sign * logits > 0).astype(np.uint8))
        is_speck = stats[:, cv2.CC_STAT_AREA] < 0.01 * np.count_nonzero(logits > 0)
        is_speck[0] = False
        logits = np.where(is_speck[np.asarray(parts, np.intp)], np.float32(-sign), logits)
    return logits


def _best_view(rays: Floats) -> WideView:
    """Of the views that hold the rays well, the sharpest."""
    return max(VIEWS, key=lambda view: min(_margin(view, rays), 0.25) / view.degrees)


def _margin(view: WideView, rays: Floats) -> float:
    return float(0.5 - abs(view.places(rays) - 0.5).max())


def _box(places: Floats) -> Floats:
    return np.stack([places.min(axis=0), places.max(axis=0)]).clip(0, 1)


def _inset(mask: Mask) -> Floats:
    """Pixels to the nearest one outside the mask."""
    return np.asarray(cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3), np.float32)


def _labels(parts: list[Find], wholes: list[int], rows: int) -> Labels:
    """Where two outlines overlap, the surer has the pixel."""
    labels, surest = np.zeros((rows, 2 * rows), np.uint16), np.zeros((rows, 2 * rows), np.float32)
    for part, number in zip(parts, wholes, strict=True):
        if number:
            logits = part.view.on_panorama(part.logits, rows, -1)
            labels[logits > surest] = number
            surest = np.maximum(surest, logits)
    # Two parts of one object leave a crack, which has the same label as its highest and lowest neighbour.
    highest, lowest = closing(labels, 2), ~closing(~labels * (labels > 0), 2)
    return np.where((labels == 0) & (highest == lowest), highest, labels)
