"""Letting one Blender at a time change the runtime."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UserError
from ..progress import Reporter

# Also the proof that the folder is ours, so it is made first and never deleted.
LOCK_NAME = "ldm3d.lock"


@contextmanager
def locked(root: Path, reporter: Reporter | None) -> Iterator[None]:
    """Hold the folder `root`, making it if need be. Waits for its turn given a `reporter`, else refuses.

    The system lets go of the lock when its holder dies, so a killed set-up never blocks the next.
    """
    root.mkdir(parents=True, exist_ok=True)
    if any(root.iterdir()) and not (root / LOCK_NAME).exists():
        raise UserError(f"{root} holds files that are not LDM3D's.", "Choose another data folder.")
    with (root / LOCK_NAME).open("ab") as file:
        while not _try_lock(file.fileno()):
            if reporter is None:
                raise UserError("Another Blender is setting up the runtime.", "Wait for it, or cancel it.")
            reporter.progress("Waiting for another Blender's set-up")
            time.sleep(0.2)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
