"""Depth for a 360° photo that has none, from Depth Anything."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub.errors import StrictDataclassError
from PIL import Image

from ...catalog import DEPTH
from ...errors import UserError
from ...imaging.arrays import Floats
from ...panorama.rgbd import DepthMeaning, Origin, Rgbd
from ...panorama.shape import tangent_views
from ...panorama.source import Source
from ...progress import Reporter
from ...settings import EstimateSettings, MachineSettings
from ..models import hub
from ..models.checkpoint import damaged
from ..models.devices import choose
from ..models.loading import UNREADABLE
from ..models.memory import give_back, out_of_memory_advice
from .img2img import require_panorama

# ImageNet's, which the model's own preprocessor uses.
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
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
        estimates = _estimates(_load(found.folder).to(kind), source, reporter)
    give_back(kind)
    if not all(np.isfinite(estimate).all() for estimate in estimates):
        raise damaged(found.folder, "it gives NaN")
    reporter.progress("Merging the views")
    disparity = tangent_views.merge(estimates, min(len(source.color), MOST_ROWS), reporter)
    depth = (disparity / min(float(disparity.max()), 1 / NEAREST_METRES)).clip(0, 1)
    origin = Origin("estimate", settings=settings.values(), model=found.name, revision=found.revision)
    return replace(source, depth=depth, meaning=MEANING, origin=origin)


def _load(folder: Path) -> Any:
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        config, _ = library.PreTrainedConfig.get_config_dict(folder, local_files_only=True)
        if config.get("model_type") != "depth_anything":
            raise UserError(f"{folder} holds no Depth Anything model.", f"Use {DEPTH.repo}, or one like it.")
        with out_of_memory_advice("cpu"):
            network, found = library.DepthAnythingForDepthEstimation.from_pretrained(
                folder, dtype=torch.float32, local_files_only=True, output_loading_info=True
            )
    except (*UNREADABLE, StrictDataclassError) as error:
        raise damaged(folder, "its files cannot be read") from error
    if found["missing_keys"]:
        raise damaged(folder, f"it lacks {min(found['missing_keys'])}")
    return network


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
        photo = (torch.from_numpy(view.photo(panorama, side)) - torch.tensor(MEAN)) / torch.tensor(SPREAD)
        estimate = network(photo.permute(2, 0, 1)[None].to(network.device)).predicted_depth[0].cpu()
        is_distance = config.depth_estimation_type == "metric"
        estimates.append((1 / estimate.clamp(min=NEAREST_METRES) if is_distance else estimate).numpy())
    return estimates
