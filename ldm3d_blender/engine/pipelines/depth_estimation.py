"""Depth for a 360° photo that has none, from Depth Anything."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from ...catalog import DEPTH
from ...imaging.arrays import Floats
from ...panorama.rgbd import DepthMeaning, Origin, Rgbd
from ...panorama.shape import tangent_views
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import EstimateSettings, MachineSettings
from ..models import hub
from ..models.checkpoint import damaged
from ..models.devices import choose
from ..models.memory import give_back, out_of_memory_advice
from ..models.pretrained import load_pretrained, normalised
from .img2img import require_panorama

# The views hold no more than this.
MOST_ROWS = 1024
NEAREST_METRES = 0.25
MEANING = DepthMeaning("disparity", "bright", zero="sky")


def run(source: Source, settings: EstimateSettings, machine: MachineSettings, reporter: Reporter) -> Rgbd:
    made = estimate_depth(source.rgbd, settings, machine, reporter)
    if source.rgbd.meaning.kind != "estimated":
        return made
    # LDM3D's own depth was drawn together with the colour, so the solve weighs both.
    return replace(source.rgbd, origin=made.origin, second_depth=made.depth)


def estimate_depth(
    source: Rgbd, settings: EstimateSettings, machine: MachineSettings, reporter: Reporter
) -> Rgbd:
    """The source's colour, with disparity up to 2048 wide in place of its depth."""
    require_panorama(source, "given depth this way")
    kind = choose(machine, reporter).kind
    found = hub.locate(DEPTH, settings.model, machine, reporter)
    reporter.progress("Loading the model")
    with out_of_memory_advice(kind):
        network = load_pretrained(
            transformers.DepthAnythingForDepthEstimation, found.folder, DEPTH, "depth_anything"
        )
        estimates = _estimates(network.to(kind), source, reporter)
        del network
    give_back(kind)
    if not all(np.isfinite(estimate).all() for estimate in estimates):
        raise damaged(found.folder, "it gives NaN")
    reporter.progress("Merging the views")
    disparity = tangent_views.merge(estimates, min(len(source.color), MOST_ROWS), reporter)
    depth = (disparity / min(float(disparity.max()), 1 / NEAREST_METRES)).clip(0, 1)
    origin = Origin("estimate", settings=settings.values(), model=found.name, revision=found.revision)
    return replace(source, depth=depth, meaning=MEANING, origin=origin)


@torch.no_grad()
def _estimates(network: Any, source: Rgbd, reporter: Reporter) -> list[Floats]:
    """Relative disparity for each of the views, at the size that the network was trained on."""
    config = network.config
    side = config.backbone_config.image_size // config.patch_size * config.patch_size
    panorama = np.asarray(
        Image.fromarray(source.color).resize((4 * side, 2 * side), Image.Resampling.BICUBIC)
    )
    for layer in network.modules():
        layer.register_forward_pre_hook(lambda *_: reporter.check_cancelled())
    estimates: list[Floats] = []
    for view in tangent_views.VIEWS:
        reporter.progress("Estimating depth", len(estimates), len(tangent_views.VIEWS))
        estimate = network(normalised(view.photo(panorama, side)).to(network.device)).predicted_depth[0].cpu()
        is_distance = config.depth_estimation_type == "metric"
        estimates.append((1 / estimate.clamp(min=NEAREST_METRES) if is_distance else estimate).numpy())
    return estimates
