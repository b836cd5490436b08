"""Keeping Blender responsive while a worker uses every core."""

import os
import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def lower_priority() -> None:
        below_normal, power_throttling, execution_speed = 0x4000, 4, 1
        kernel, this_process = ctypes.WinDLL("kernel32"), wintypes.HANDLE(-1)
        kernel.SetPriorityClass(this_process, below_normal)
        # Otherwise a hybrid processor confines such a process to its efficiency cores. The structure is
        # PROCESS_POWER_THROTTLING_STATE: its version, what is being set, and which of that is on.
        state = (wintypes.ULONG * 3)(1, execution_speed, 0)
        kernel.SetProcessInformation(this_process, power_throttling, state, ctypes.sizeof(state))

else:

    def lower_priority() -> None:
        """Call before any thread starts: on Linux each thread has a priority of its own."""
        os.nice(10)
