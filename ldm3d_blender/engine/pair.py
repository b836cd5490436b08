"""A colour picture and its depth on their way through LDM3D-SR."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from ..panorama.planes import LANCZOS, Joins, Shape, resize
from ..panorama.sphere import Floats
from ..progress import Reporter
from ..settings import UpscaleSettings
from .detail import detailed_color, detailed_depth, enlarged
from .enhance import LABEL, detail_cell, fine_detail
from .model import Model
from .nearness import Depth
from .sampling import conditioned, sample
from .tiling import LATENT


@dataclass(frozen=True, eq=False)
class Pair:
    """`channels` are red, green, blue and perhaps alpha."""

    channels: list[Floats]
    depth: Depth
    joins: Joins
    is_panorama: bool = False

    def upscaled(
        self, model: Model, shape: Shape, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        """Each channel at `shape`, and last the depth. One at a time, because at 8K each is large."""
        planes = (self._published if settings.reference else self._guarded)(model, shape, settings, reporter)
        for _ in range(3):
            yield next(planes)
        for alpha in self.channels[3:]:
            yield enlarged(alpha, shape, self.joins)
        yield next(planes)

    def _guarded(
        self, model: Model, shape: Shape, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        shown = [*self.channels[:3], self.depth.nearness()]
        details = fine_detail(model, shown, shape, self.joins, self.is_panorama, settings, reporter).numpy()
        for channel, detail in zip(self.channels, details[:3], strict=False):
            reporter.check_cancelled()
            base, detail = enlarged(channel, shape, self.joins), resize(detail, shape, self.joins)
            reporter.check_cancelled()
            yield detailed_color(base, detail, detail_cell(settings), self.joins, reporter)
        reporter.check_cancelled()
        if self.depth.values.size > shape[0] * shape[1]:
            # Already finer than anything that the model drew.
            yield self.depth.values * self.depth.known
        else:
            detail = resize(details[3], shape, self.joins)
            reporter.check_cancelled()
            yield detailed_depth(self.depth, detail, self.joins, not self.is_panorama, reporter)

    def _published(
        self, model: Model, shape: Shape, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        """Intel's pipeline: the whole picture at once, its depth as given, and no clean-up."""
        height, width = (max(side // LATENT, 1) * LATENT for side in shape)
        levels = np.rint(np.dstack(self.channels[:3]).clip(0, 1) * 255).astype(np.uint8)
        color = np.asarray(Image.fromarray(levels).resize((width, height), LANCZOS)) / np.float32(255)
        depth = resize(self.depth.values * self.depth.known, (height, width), Joins()).clip(0, 1)
        picture = torch.from_numpy(np.dstack([color, depth])).permute(2, 0, 1)[None]

        reporter.progress("Upscaling", 0, settings.steps)
        generator = torch.Generator().manual_seed(settings.seed)
        condition = model.encode(picture, generator=generator, reporter=reporter)
        denoiser = model.denoiser(settings.prompt, "", settings.guidance, label=LABEL, reporter=reporter)
        latents = sample(
            conditioned(denoiser, condition),
            torch.randn(condition.shape, generator=generator),
            model.schedule(settings),
            on_step=lambda step, _: reporter.progress("Upscaling", step.index + 1, step.count),
        )
        reporter.progress("Decoding")
        for plane in model.decode(latents, reporter=reporter)[0].numpy():
            yield resize(plane, shape, Joins()).clip(0, 1)
