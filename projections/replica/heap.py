"""How much memory there is, and handing back what was freed, which glibc does not do by itself."""

import ctypes
import os
import sys
from pathlib import Path

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def machine_memory() -> int:
    """In bytes, or the container's limit if that is lower."""
    if sys.platform != "linux":
        import psutil

        return psutil.virtual_memory().total
    limits = (path.read_text().strip() for path in CONTAINER_LIMITS if os.access(path, os.R_OK))
    return min(
        [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *map(int, filter(str.isdigit, limits))]
    )


def release_free_memory() -> None:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
