"""Settings that make glibc give freed memory back. Other systems ignore them."""

import ctypes
import sys

# The variable that sets each in a new process, its number for mallopt, and its value. By default
# each thread keeps what it has freed, and both thresholds rise with the largest array so far.
_SETTINGS = (
    ("MALLOC_ARENA_MAX", -8, 1),
    ("MALLOC_MMAP_THRESHOLD_", -3, 4 << 20),
    ("MALLOC_TRIM_THRESHOLD_", -1, 16 << 20),
)
LEAN_HEAP = {variable: str(value) for variable, _, value in _SETTINGS}
"""For a worker's environment."""


def keep_heap_lean() -> None:
    if sys.platform == "linux":
        for _, number, value in _SETTINGS:
            ctypes.CDLL(None).mallopt(number, value)
