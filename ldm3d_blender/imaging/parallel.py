"""Using several cores. numpy, OpenCV and Pillow let other threads run while they work on a picture."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds temporaries of its own, and beyond this many they wait for memory.
MOST_THREADS = 8


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """In order. After an error, such as Cancelled, the items that have not begun are dropped."""
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))
