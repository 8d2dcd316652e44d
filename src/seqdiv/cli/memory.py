"""Settings that suit a process which runs one job. The library leaves them to its caller."""

import ctypes
import gc
import platform
from functools import cache

#: M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD. By default glibc keeps freed arrays of up to
#: 32 MB in a heap for each thread, which adds a third to the peak of a large job.
_MALLOC = {-8: 1, -3: 5 << 18, -1: 32 << 20}


def tune() -> None:
    gc.set_threshold(100_000)  # collecting while Numba is imported costs a fifth of the start-up
    if libc := _glibc():
        for option, value in _MALLOC.items():
            libc.mallopt(option, value)


def give_back() -> None:
    """Return the holes that reading has left in the heap, which no large array can fill."""
    if libc := _glibc():
        libc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
