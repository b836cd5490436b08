"""Drawing a panorama, or part of one, from a prompt."""

from typing import assert_never

import numpy as np

from ..imaging.arrays import Floats
from ..jobs.requests import Region
from ..jobs.requests.generating import Generate, Remix, Repaint
from ..panorama import masks, store
from ..panorama.corrections.applying import corrected
from ..panorama.corrections.description import Corrections
from ..panorama.rgbd import Rgbd
from ..panorama.shape.distances import Shape
from ..panorama.shape.updating import up_to_date
from ..panorama.sphere import direction
from .reporter import JobReporter
from .results import save_edit, save_new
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
            shape = shape_as_built(request, source, reporter) if request.settings.keep_shape else None
            save_edit(request, img2img.remix(source, request.settings, models, reporter, shape), reporter)
        case Repaint():
            source, mask = store.load(request.source), _mask(request.region)
            save_edit(request, inpaint.repaint(source, mask, request.settings, models, reporter), reporter)
        case _:
            assert_never(request)
    return {}


def shape_as_built(request: Remix, source: Rgbd, reporter: JobReporter) -> Shape:
    """The source's shape with the artist's corrections."""
    stored = up_to_date(store.load_shape(request.source), source)
    return corrected(stored.shape, Corrections.load(request.corrections), reporter)


def _mask(region: Region) -> Floats:
    if region.mask:
        return masks.read_mask(region.mask)
    return masks.view_mask(direction(np.radians(region.right), np.radians(region.up)), region.width)
