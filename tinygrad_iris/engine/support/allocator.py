"""Having the C library keep the memory of one training step for the next.

A step frees all its arrays at its end. By default glibc then gives that memory back to the system,
and the next step takes it again page by page, which can cost more than all of its arithmetic.
"""

import ctypes
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory() -> None:
    """It holds for the whole process, so a user's own settings come first."""
    is_tuned = {"MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"} & os.environ.keys()
    if sys.platform == "linux" and not is_tuned and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that glibc allows
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
