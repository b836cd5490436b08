"""A task's progress bar and notices, on standard error."""

import shutil
import sys
from typing import Any

from ..jobs.runner import Task

BAR_CELLS = 20


class Terminal:
    """Redraws one line in a terminal; in a log, prints a line for each stage and each tenth of it."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty()
        self._has_shown_address = False
        self._line = ""
        self._logged: tuple[str, int] | None = None

    def show(self, task: Task[Any]) -> None:
        while task.notices:
            self.say(task.notices.pop(0))
        if task.listening and not self._has_shown_address:
            self._has_shown_address = True
            print(task.listening.url, flush=True)
            self.say("Open that address in a browser or a headset. Ctrl+C stops the server.")
        status = task.status
        if not task.job or task.listening or status.stage == "Starting":
            self.clear()
            return
        filled = round(status.fraction * BAR_CELLS)
        line = f"[{'#' * filled:-<{BAR_CELLS}}] {status}"
        if self._is_live:
            self._draw(line[: shutil.get_terminal_size().columns - 1])
        elif self._logged != (mark := (status.stage, int(status.fraction * 10))):
            self._logged = mark
            print(line, file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if line != self._line:
            print(f"\r{' ' * len(self._line)}\r{line}", end="", file=sys.stderr, flush=True)
            self._line = line
