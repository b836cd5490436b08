"""Progress as the user reads it: the stage, how far along, and the time left."""

import time
from collections.abc import Callable

from ..progress import duration_text, size_text
from .protocol import Progress


class Status:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._first = self._latest = Progress("Starting")
        self._first_time = self._latest_time = clock()

    def update(self, progress: Progress) -> None:
        if progress == self._latest:
            return
        self._latest_time = self._clock()
        # The rate is measured from the stage's first report, so a resumed download is not thought fast.
        if progress.stage != self._latest.stage or progress.done < self._latest.done:
            self._first, self._first_time = progress, self._latest_time
        self._latest = progress

    @property
    def stage(self) -> str:
        return self._latest.stage

    @property
    def fraction(self) -> float:
        return min(self._latest.done / self._latest.total, 1) if self._latest.total else 0

    @property
    def seconds_left(self) -> float | None:
        """Of this stage; None until some of it has been timed."""
        gained = self._latest.done - self._first.done
        if gained <= 0 or self._latest.done >= self._latest.total:
            return None
        pace = (self._latest_time - self._first_time) / gained
        waited = min(self._clock() - self._latest_time, pace)
        return (self._latest.total - self._latest.done) * pace - waited

    def __str__(self) -> str:
        stage, done, total = self.stage, self._latest.done, self._latest.total
        if total and self._latest.unit == "bytes":
            stage += f" {size_text(done)} of {size_text(total)}"
        elif total:
            stage += f" {done:.0f}/{total:.0f}"
        left = self.seconds_left
        return stage if left is None else f"{stage}, {duration_text(left)} left"
