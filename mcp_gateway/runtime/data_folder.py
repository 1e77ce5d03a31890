"""The data folder: the embedded server's store and the projections, for one process at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

# A gateway that was just stopped needs a moment to let go.
LOCK_WAIT_SECONDS = 1


class StartError(Exception):
    """A gateway, or work on its data, cannot start. The message names the cause and the way out."""


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @property
    def nats(self) -> Path:
        return self.root / "nats"

    @property
    def projections(self) -> Path:
        return self.root / "projections"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            lock = filelock.FileLock(self.root / "lock").acquire(timeout=LOCK_WAIT_SECONDS)
        except filelock.Timeout:
            raise StartError(
                f"Another fleetlog is using the data folder {self.root}. "
                "Stop it, or give another with --data."
            ) from None
        except OSError as error:
            raise StartError(
                f"Cannot use {self.root} as the data folder ({error.strerror}). Give another with --data."
            ) from None
        with lock:
            yield
