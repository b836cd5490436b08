"""Making sure that no worker, and nothing a worker started, outlives its owner."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def kill_tree(pid: int) -> None:
        command = ["taskkill", "/F", "/T", "/PID", str(pid)]
        subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW, check=False)

    def _wait_for_exit(owner: int) -> None:
        synchronize, forever = 0x00100000, 0xFFFFFFFF
        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = wintypes.HANDLE
        if handle := kernel.OpenProcess(synchronize, False, owner):
            kernel.WaitForSingleObject(wintypes.HANDLE(handle), wintypes.DWORD(forever))

else:

    def kill_tree(pid: int) -> None:
        """`pid` leads its own process group."""
        # macOS answers with a permission error when only a zombie is left.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)

    def _wait_for_exit(owner: int) -> None:
        # A killed owner can linger as a zombie that still takes signals, but it loses its children.
        parent = os.getppid()
        with contextlib.suppress(ProcessLookupError):
            while os.getppid() == parent:
                os.kill(owner, 0)
                time.sleep(0.25)


def end_with(owner: int) -> None:
    """Kill this process and its children as soon as the process `owner` is gone."""

    def watch() -> None:
        _wait_for_exit(owner)
        kill_tree(os.getpid() if sys.platform == "win32" else os.getpgrp())
        # On Windows the killer is one of those children, and may not get this far itself.
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
