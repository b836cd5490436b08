"""Passing a job's progress to its owner through the job folder."""

import time

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import Cancelled
from ..jobs.protocol import JobFolder, Notice, Preview, Progress
from ..progress import Reporter, Unit

# Downloads report every few kilobytes.
QUIET_SECONDS = 0.1


class JobReporter(Reporter):
    def __init__(self, job: JobFolder) -> None:
        self.job = job
        self._stage = ""
        self._reported_at = 0.0
        self._previews = 0

    def progress(self, stage: str, done: float = 0, total: float = 0, unit: Unit = "steps") -> None:
        self.check_cancelled()
        if stage != self._stage or done == total or time.monotonic() > self._reported_at + QUIET_SECONDS:
            self._stage, self._reported_at = stage, time.monotonic()
            self.job.append(Progress(stage, done, total, unit))

    def check_cancelled(self) -> None:
        if self.job.cancel_flag.exists():
            raise Cancelled

    def notice(self, text: str) -> None:
        self.job.append(Notice(text))

    def preview(self, picture: NDArray[np.uint8]) -> None:
        # A new name each time: Blender may be reading the last one, and caches pictures by path.
        self._previews += 1
        path = self.job.path / f"preview-{self._previews}.png"
        Image.fromarray(picture).save(path, compress_level=1)
        self.job.append(Preview(path))
