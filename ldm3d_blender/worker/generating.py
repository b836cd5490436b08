"""Drawing a panorama, or part of one, from a prompt."""

from typing import assert_never

import numpy as np

from ..imaging.arrays import Floats
from ..jobs.requests import Region
from ..jobs.requests.generating import Generate, Remix, Repaint
from ..panorama import masks, store
from ..panorama.sphere import direction
from .reporter import JobReporter
from .results import save_edit, save_new, save_repaint, shape_as_built
from .warm_engine import models_for


def perform(request: Generate | Remix | Repaint, reporter: JobReporter) -> dict[str, str]:
    models = models_for(request, reporter)
    from ..engine.pipelines import img2img, inpaint, text_to_panorama

    reporter.wants_preview = request.live_preview
    match request:
        case Generate():
            save_new(text_to_panorama.generate(request.settings, models, reporter), request.output, reporter)
        case Remix():
            source = store.load(request.source)
            keeps = request.settings.keep_shape
            shape = shape_as_built(request.source, source, request.corrections, reporter) if keeps else None
            save_edit(request, img2img.remix(source, request.settings, models, reporter, shape), reporter)
        case Repaint():
            source, mask = store.load(request.source), _mask(request.region)
            made = inpaint.repaint(source, mask, request.settings, models, reporter)
            save_repaint(request, source, made, reporter)
        case _:
            assert_never(request)
    return {}


def _mask(region: Region) -> Floats:
    if region.mask:
        return masks.read_mask(region.mask)
    return masks.view_mask(direction(np.radians(region.right), np.radians(region.up)), region.width)
