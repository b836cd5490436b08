"""Replaying the UNet as a CUDA graph. Launching its 1,400 kernels one by one takes longer than they run."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from ...progress import SILENT
from ...runtime.device_record import DeviceRecord
from ..network.layers import Pass
from ..network.transformer import Prompts
from ..network.unet import UNet
from .self_test import DEVICE_ERRORS, first_line

# Relative error. A replay runs the kernels of the eager pass, but a few of them add in no fixed order.
TOLERANCE = 0.005
# Enough for the batches of tiles in one upscale. They share their memory.
MOST_GRAPHS = 6


@dataclass(frozen=True, eq=False)
class Graph:
    """A captured pass, which reads the memory of `inputs` and writes that of `output`."""

    captured: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor

    def replay(self, inputs: list[Tensor]) -> Tensor:
        for own, given in zip(self.inputs, inputs, strict=True):
            own.copy_(given)
        self.captured.replay()
        # The next replay of any graph in the pool may overwrite it.
        return self.output.clone()


class GraphedUNet:
    """Called as a UNet is, whose weights must all be on the card. After any failure it runs eagerly.

    The device record remembers a failure under the name `trial`, unless it was only a lack of memory.
    """

    def __init__(self, unet: UNet, data_folder: Path, trial: str) -> None:
        self._unet, self._data_folder, self._trial = unet, data_folder, trial
        self._is_wanted = not DeviceRecord.read(data_folder).faults.get(trial)
        self._graphs: dict[object, Graph] = {}
        # Capture needs a stream of its own, and graphs share memory only if they share that too.
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self, x: Tensor, timestep: Tensor, label: int | None, prompts: Prompts, run: Pass) -> Tensor:
        inputs = [x, timestep, *prompts.tensors]
        key = label, type(prompts), run.wrap, *((each.shape, each.dtype) for each in inputs)
        if graph := self._graphs.get(key):
            run.reporter.check_cancelled()
            return graph.replay(inputs)
        # This also lets cuDNN and cuBLAS choose their kernels, which they cannot do during a capture.
        expected = self._unet(x, timestep, label, prompts, run)
        if self._is_wanted and expected.isfinite().all():
            run.reporter.check_cancelled()
            self._try_graph(key, inputs, label, type(prompts), run, expected)
        return expected

    def give_up(self) -> None:
        """Free the graphs' memory, and capture no more while this model is loaded."""
        self._is_wanted = False
        self._graphs.clear()

    def _try_graph(
        self,
        key: object,
        inputs: list[Tensor],
        label: int | None,
        kind: type[Prompts],
        run: Pass,
        expected: Tensor,
    ) -> None:
        if len(self._graphs) == MOST_GRAPHS:
            self._graphs.clear()
        record = DeviceRecord.read(self._data_folder)
        try:
            with record.watching(self._trial):
                graph = self._capture(inputs, label, kind, replace(run, reporter=SILENT))
                error = float((graph.replay(inputs) - expected).norm() / expected.norm())
        except torch.OutOfMemoryError:
            self.give_up()
            return
        except DEVICE_ERRORS as failure:
            fault = first_line(failure)
        else:
            self._graphs[key] = graph
            fault = "" if error <= TOLERANCE else f"a replay was {error:.1%} off"
        if fault:
            self.give_up()
        if record.faults.get(self._trial) != fault:
            record.faults[self._trial] = fault
            record.save()

    def _capture(self, inputs: list[Tensor], label: int | None, kind: type[Prompts], run: Pass) -> Graph:
        """On zeros, so that a first replay is right only if it reads every one of its inputs."""
        x, timestep, *prompts = own = [torch.zeros_like(each) for each in inputs]
        captured = torch.cuda.CUDAGraph()
        pool = next((each.captured.pool() for each in self._graphs.values()), None)
        self._stream.wait_stream(torch.cuda.current_stream())
        # torch.cuda.graph alone would stay on this stream after a capture that fails.
        with torch.cuda.stream(self._stream):
            # cuBLAS sets aside memory for each stream at its first use, which must not be in a graph's pool.
            self._unet(x, timestep, label, kind(*prompts), run)
            with torch.cuda.graph(captured, pool, self._stream, capture_error_mode="thread_local"):
                output = self._unet(x, timestep, label, kind(*prompts), run)
        return Graph(captured, own, output)
