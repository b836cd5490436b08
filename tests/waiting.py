import sys
import time

import psutil

# Under Wine, importing torch alone can take minutes.
DEADLINE = 600 if sys.platform == "win32" else 120


def wait_until(condition, what="a condition", seconds=DEADLINE):
    """Returns the condition's first true value. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
