"""Keep Shape: holding the model to a picture's depth and outlines while it samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ...imaging.arrays import Mask, Size
from ...panorama.shape.distances import Shape
from ...progress import Reporter
from ...settings import GenerateSettings, RemixSettings
from ..models.model import Model
from ..sampling.loop import Projection
from ..sampling.schedule import Step
from .outlines import Thing, find_things, set_off
from .text_to_panorama import panorama_wrap

# Of 1000: from when the first masses appear until the layout is settled, or with outlines until they are.
_DEPTH_TIMESTEPS, _OUTLINE_TIMESTEPS = (900, 700, 500), (750, 600, 450, 300)
# A weaker remix leaves things where they are by itself.
_REDRAWING_STRENGTH = 0.7
_MOST_NAMES = 12


@dataclass(frozen=True, eq=False)
class Hold:
    """Besides the depth: the `things` whose outlines must show, and the region of each name."""

    things: Sequence[Thing] = ()
    named: Mapping[str, Mask] = field(default_factory=dict)

    @classmethod
    def of(
        cls, shape: Shape, size: Size, is_measured: bool, settings: RemixSettings, named: Mapping[str, Mask]
    ) -> "Hold":
        """Estimated depth misses the outlines, so only measured depth has any to hold."""
        things = find_things(shape, size) if is_measured and settings.strength >= _REDRAWING_STRENGTH else ()
        largest = sorted(named, key=lambda name: -named[name].sum())[:_MOST_NAMES]
        return cls(things, {name: named[name] for name in largest})

    def applied(self, picture: Tensor, given: Tensor) -> Tensor:
        """`picture`, (1, 4, height, width), with the things set off and the depth of the one `given`."""
        color = torch.from_numpy(set_off(picture[0, :3].numpy(), self.things))
        return torch.cat([color[None], given[:, 3:]], dim=1)

    def projection(
        self, model: Model, given: Tensor, settings: GenerateSettings, reporter: Reporter
    ) -> Projection:
        """Colour and depth share the latents, so each hold costs a decode and two encodes.

        Only the difference of those is added, since a trip through the autoencoder shifts the colours.
        """
        timesteps, wrap = model.schedule(settings).timesteps, panorama_wrap(settings)
        wanted = _OUTLINE_TIMESTEPS if self.things else _DEPTH_TIMESTEPS
        held = {min(timesteps, key=lambda each: abs(each - timestep)) for timestep in wanted}

        def project(clean: Tensor, step: Step) -> Tensor | None:
            if step.timestep not in held:
                return None
            own = model.decode(clean, wrap=wrap, reporter=reporter)
            both = model.encode(torch.cat([self.applied(own, given), own]), wrap=wrap, reporter=reporter)
            return clean + both[0] - both[1]

        return project
