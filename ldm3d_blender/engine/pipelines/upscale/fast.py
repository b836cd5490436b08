"""The Fast upscaler: one pass of Real-ESRGAN's compact network."""

import functools
import math
import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ....catalog import FAST
from ....errors import UserError
from ....imaging.arrays import Floats, Size, Wrap
from ....imaging.parallel import parallel_map
from ....progress import Reporter
from ....settings import MachineSettings
from ...models import fast_upscaler
from ...models.devices import Device, choose
from ...models.memory import give_back, out_of_memory_advice
from ...network.compact import SCALE, Compact
from ...network.weights import Placement, Weights
from . import polar_discs
from .detail import enlarged, finished_color, shown
from .pair import Pair
from .sharp_depth import sharp_depth

# The network smooths faint texture away as noise, so this much contrast is given back. With no limit,
# the steps of a jagged edge would come back too.
FAINT_TEXTURE = 8 / 255
_UNREADABLE = OSError, EOFError, RuntimeError, pickle.UnpicklingError, LookupError, ValueError, TypeError


@dataclass(frozen=True, eq=False)
class FastUpscaler:
    file: Path
    device: Device
    network: Compact

    @classmethod
    def load(cls, chosen: str, machine: MachineSettings, reporter: Reporter) -> "FastUpscaler":
        """From the .pth file `chosen`, or else the machine's, which is fetched if need be."""
        file, device = fast_upscaler.locate(chosen, machine, reporter), choose(machine, reporter)
        return cls(file, device, _warm_network(file, file.stat().st_mtime_ns, device))

    @property
    def name(self) -> str:
        return self.file.stem

    def upscaled(self, pair: Pair, shape: Size, reporter: Reporter) -> Iterator[Floats]:
        """Each channel at `shape`, and last the depth."""
        with ThreadPoolExecutor(1) as pool:
            preparing = pool.submit(sharp_depth, pair, shape, reporter)
            color = self.color(pair, shape, reporter)
        yield from color
        yield from pair.alpha(shape)
        reporter.progress("Enlarging the depth")
        yield preparing.result()(color)

    def color(self, pair: Pair, shape: Size, reporter: Reporter) -> list[Floats]:
        """Red, green and blue at `shape`, which may be any number of times larger."""
        channels = pair.channels[:3]
        if shape[1] > SCALE * channels[0].shape[1]:
            # The short step goes first, where pixels are fewest.
            channels = self.color(pair, tuple(math.ceil(side / SCALE) for side in shape), reporter)
        scale = 2 if shape[1] <= 2 * channels[0].shape[1] else SCALE
        picture = torch.from_numpy(np.stack([shown(channel) for channel in channels]))[None]
        drawn = self._checked(picture, scale, pair, reporter)[0].numpy()
        reporter.progress("Matching the colour")

        def finished(channel: int) -> Floats:
            plane = finished_color(channels[channel], drawn[channel], FAINT_TEXTURE, pair.wrap, reporter)
            return plane if plane.shape == shape[:2] else enlarged(plane, shape, pair.wrap)

        return parallel_map(finished, range(3))

    def _checked(self, picture: Tensor, scale: int, pair: Pair, reporter: Reporter) -> Tensor:
        """Again in float32 if half precision overflows. Lack of memory becomes a UserError."""
        with out_of_memory_advice(self.device.kind):
            try:
                drawn = self._drawn(picture, scale, pair, reporter)
            finally:
                if self.device.kind != "cpu":
                    give_back(self.device.kind)
        if drawn.sum().isfinite():
            return drawn
        if self.device.dtype == torch.float32:
            raise _not_an_upscaler(self.file)
        exact = replace(self.device, dtype=torch.float32)
        again = FastUpscaler(self.file, exact, _network(self.file, exact))
        return again._checked(picture, scale, pair, reporter)

    def _drawn(self, picture: Tensor, scale: int, pair: Pair, reporter: Reporter) -> Tensor:
        """(1, 3, height, width), `scale` times as large, as the network draws it."""
        shared = polar_discs.SHARED_ROWS // SCALE
        in_parts = pair.is_panorama and picture.shape[2] * SCALE >= polar_discs.LEAST_HEIGHT
        sheets = polar_discs.split(picture, shared) if in_parts else (picture,)
        wraps: tuple[Wrap, ...] = ("none", pair.wrap, "none") if in_parts else (pair.wrap,)
        done, total, results = 0, sum(sheet.numel() for sheet in sheets) * SCALE**2, []
        for sheet, wrap in zip(sheets, wraps, strict=True):
            result, top = polar_discs.new_picture(3, sheet.shape[2] * scale, sheet.shape[3] * scale), 0
            for band in self.network.bands(sheet[0], wrap):
                done += band.numel()
                reporter.progress("Upscaling", 100 * done // total, 100)
                rows = band if scale == SCALE else F.avg_pool2d(band, SCALE // scale)
                result[0, :, top : top + rows.shape[1]] = rows
                top += rows.shape[1]
            results.append(result)
        if not in_parts:
            return results[0]
        return polar_discs.join(results[0], results[1], results[2], shared * scale, is_detail=False)


@functools.lru_cache(1)
def _warm_network(file: Path, modified: int, device: Device) -> Compact:
    return _network(file, device)


def _network(file: Path, device: Device) -> Compact:
    try:
        stored = torch.load(file, map_location="cpu", weights_only=True)
        # Training saves the weights under one of these names, the averaged ones being better.
        tensors = next((stored[key] for key in ("params_ema", "params") if key in stored), stored)
        floats = {str(name): torch.as_tensor(value).float() for name, value in dict(tensors).items()}
        placement = Placement(torch.device(device.kind), device.dtype)
        return Compact(Weights(frozenset(floats), floats.__getitem__, placement, device.dtype))
    except _UNREADABLE as error:
        raise _not_an_upscaler(file) from error


def _not_an_upscaler(file: Path) -> UserError:
    return UserError(
        f"{file} is damaged, or is not a ×4 SRVGGNetCompact network.",
        f"Choose a file such as {FAST.file_name}. If LDM3D downloaded this one, delete it.",
    )
