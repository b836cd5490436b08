"""Returning freed tensors' memory to the system, which the worker's allocator is told to put off."""

import ctypes
import platform
import sys


def trim_heap() -> None:
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
