"""Outlining things with Segment Anything 2.1."""

import zlib
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers

from ...catalog import OBJECTS
from ...imaging.arrays import Bytes, Floats, Mask
from ...panorama.objects.finding import Prompter, find_objects, outline_at
from ...panorama.objects.views import WideView
from ...panorama.rgbd import Rgbd
from ...panorama.shape.updating import solved
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import MachineSettings
from ...settings.options import Settings
from ..models import hub
from ..models.checkpoint import damaged
from ..models.devices import choose
from ..models.memory import give_back, out_of_memory_advice
from ..models.pretrained import load_pretrained, normalised

# It was trained on 1024, but a panorama's view holds no such detail. This is a sixth of the work, since it
# also divides into whole attention windows.
SIDE = 448
# Of 3 MB each.
VIEWS_KEPT = 16


def run(source: Source, settings: Settings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    """The source, with its objects."""
    rgbd = replace(source.rgbd, objects=None)
    # A shape that was solved with objects would only confirm them.
    shape = source.solved.shape if source.rgbd.objects is None else solved(rgbd, source.solved.place).shape
    model = _warm(machine, reporter)
    with out_of_memory_advice(model.kind):
        objects = find_objects(rgbd, shape, model.segment, reporter)
    give_back(model.kind)
    return replace(rgbd, objects=objects)


def outline(color: Bytes, ray: Floats, machine: MachineSettings, reporter: Reporter) -> Mask:
    model = _warm(machine, reporter)
    with out_of_memory_advice(model.kind):
        return outline_at(color, ray, model.segment)


def _warm(machine: MachineSettings, reporter: Reporter) -> "Sam":
    kind = choose(machine, reporter).kind
    folder = hub.locate(OBJECTS, "", machine, reporter).folder
    reporter.progress("Loading the model")
    with out_of_memory_advice(kind):
        return _loaded(folder, kind)


class Sam:
    """It is small, so it stays loaded beside the model that generates, with its last encoded views."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder, self.kind = folder, kind
        self._network = load_pretrained(transformers.Sam2Model, folder, OBJECTS, "sam2", _shrink).to(kind)
        self._encoded: dict[tuple[int, WideView], Any] = {}

    @torch.no_grad()
    def segment(self, color: Bytes, view: WideView) -> Prompter:
        key = zlib.crc32(color.tobytes()), view
        encoded = self._encoded.pop(key, None) or self._network.get_image_embeddings(
            normalised(view.photo(color, SIDE)).to(self.kind)
        )
        self._encoded = dict([*self._encoded.items(), (key, encoded)][-VIEWS_KEPT:])
        return partial(self._answer, encoded)

    @torch.no_grad()
    def _answer(self, encoded: Any, places: Floats, kinds: list[int]) -> tuple[Floats, Floats]:
        points, labels = (torch.tensor(each, device=self.kind)[None, None] for each in (places * SIDE, kinds))
        answer = self._network(image_embeddings=encoded, input_points=points, input_labels=labels)
        if not (scores := answer.iou_scores[0, 0].cpu()).isfinite().all():
            raise damaged(self.folder, "it gives NaN")
        return answer.pred_masks[0, 0].cpu().numpy(), scores.numpy()


_loaded = lru_cache(maxsize=1)(Sam)


def _shrink(config: Any) -> None:
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
