"""A small disk of the test's own, to fill."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

needs_mounts = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")


class Disk:
    def __init__(self, folder):
        self.folder = folder
        self._filler = folder / "filler"

    def fill(self):
        assert self.folder.is_mount()
        with suppress(OSError), self._filler.open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(2**20))

    def make_room(self):
        """Says whether it was full."""
        was_full = self._filler.exists()
        self._filler.unlink(missing_ok=True)
        return was_full


@contextmanager
def small_disk(folder, megabytes=64):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
