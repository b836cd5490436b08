"""What the engine's own tests share."""

import torch

from ldm3d_blender.engine.models.checkpoint import Checkpoint
from ldm3d_blender.engine.models.devices import Device
from ldm3d_blender.engine.models.loading import load_model
from ldm3d_blender.engine.sampling.schedule import Step
from ldm3d_blender.errors import Cancelled
from ldm3d_blender.progress import SILENT, Reporter


def load(folder, dtype=torch.float32, upscales=False):
    return load_model(Checkpoint.open(folder, upscales), "tiny", "", Device("cpu", dtype), SILENT)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def at(timestep):
    return Step(0, 1, timestep, 1.0, 0.0)


def relative_error(found, expected):
    return float((found.float() - expected).norm() / expected.norm())


class Listener(Reporter):
    """Records everything, and cancels once `stop(listener)` is true."""

    def __init__(self, stop=lambda listener: False):
        self.stop, self.events, self.notices, self.previews, self.checks = stop, [], [], [], 0

    def progress(self, stage, done=0, total=0, unit="steps"):
        self.events.append((stage, done, total, unit))
        self.check_cancelled()

    def check_cancelled(self):
        self.checks += 1
        if self.stop(self):
            raise Cancelled

    def notice(self, text):
        self.notices.append(text)

    def preview(self, picture):
        self.previews.append(picture)

    @property
    def stages(self):
        return list(dict.fromkeys(event[0] for event in self.events))
