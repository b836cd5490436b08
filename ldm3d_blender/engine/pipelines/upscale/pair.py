"""A colour picture and its depth on their way through LDM3D-SR."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from ....imaging.arrays import Floats, Size, Wrap
from ....imaging.color import quantise
from ....imaging.resample import LANCZOS, resize
from ....progress import Reporter
from ....settings import UpscaleSettings
from ...models.model import Model
from ...sampling.guidance import conditioned
from ...sampling.loop import sample
from ...sampling.tiling import LATENT
from ..normalised_depth import Depth
from .detail import detailed_color, detailed_depth, enlarged
from .diffusion import LABEL, detail_cell, fine_detail


@dataclass(frozen=True, eq=False)
class Pair:
    """`channels` are red, green, blue and perhaps alpha."""

    channels: list[Floats]
    depth: Depth
    wrap: Wrap
    is_panorama: bool = False

    def upscaled(
        self, model: Model, shape: Size, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        """Each channel at `shape`, and last the depth. One at a time, because at 8K each is large."""
        planes = (self._published if settings.reference else self._guarded)(model, shape, settings, reporter)
        for _ in range(3):
            yield next(planes)
        for alpha in self.channels[3:]:
            yield enlarged(alpha, shape, self.wrap)
        yield next(planes)

    def _guarded(
        self, model: Model, shape: Size, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        shown = [*self.channels[:3], self.depth.normalised()]
        details = fine_detail(model, shown, shape, self.wrap, self.is_panorama, settings, reporter).numpy()
        for channel, detail in zip(self.channels, details[:3], strict=False):
            reporter.check_cancelled()
            base, detail = enlarged(channel, shape, self.wrap), resize(detail, shape, self.wrap)
            reporter.check_cancelled()
            yield detailed_color(base, detail, detail_cell(settings), self.wrap, reporter)
        reporter.check_cancelled()
        if self.depth.values.size > shape[0] * shape[1]:
            # Already finer than anything that the model drew.
            yield self.depth.values * self.depth.known
        else:
            detail = resize(details[3], shape, self.wrap)
            reporter.check_cancelled()
            yield detailed_depth(self.depth, detail, self.wrap, not self.is_panorama, reporter)

    def _published(
        self, model: Model, shape: Size, settings: UpscaleSettings, reporter: Reporter
    ) -> Iterator[Floats]:
        """Intel's pipeline: the whole picture at once, its depth as given, and no clean-up."""
        height, width = (max(side // LATENT, 1) * LATENT for side in shape)
        levels = quantise(np.dstack(self.channels[:3]))
        color = np.asarray(Image.fromarray(levels).resize((width, height), LANCZOS)) / np.float32(255)
        depth = resize(self.depth.values * self.depth.known, (height, width), "none").clip(0, 1)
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
            yield resize(plane, shape, "none").clip(0, 1)
