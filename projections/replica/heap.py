"""Handing freed memory back to the system, which glibc does not do by itself after a bulk load."""

import ctypes
import sys


def release_free_memory() -> None:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
