"""A lock that any number of searches hold together, and a change holds alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Lock


class SharedLock:
    def __init__(self) -> None:
        self._door = Lock()  # A writer keeps it shut while it waits, so that readers cannot starve it.
        self._room = Condition()
        self._readers = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._door, self._room:
            self._readers += 1
        try:
            yield
        finally:
            with self._room:
                self._readers -= 1
                self._room.notify()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._door:
            with self._room:
                self._room.wait_for(lambda: not self._readers)
            yield
