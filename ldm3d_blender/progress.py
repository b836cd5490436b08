"""How long work talks to whoever waits for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Unit = Literal["steps", "tiles", "bytes"]


class Reporter:
    """Listens to nothing and never cancels; the worker and the command line subclass it."""

    wants_preview = False

    def progress(self, stage: str, done: float = 0, total: float = 0, unit: Unit = "steps") -> None:
        """`done` of `total` in this stage; a total of 0 means unknown. May raise Cancelled."""
        self.check_cancelled()

    def check_cancelled(self) -> None:
        """Raise Cancelled if the user asked to stop. Cheap enough to call before every layer."""

    def notice(self, text: str) -> None:
        """Tell the user something that does not stop the work."""

    def preview(self, picture: NDArray[np.uint8]) -> None:
        """Show a small (height, width, 3) sRGB picture of the work so far."""


SILENT = Reporter()


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
