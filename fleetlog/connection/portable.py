"""Objects that can be pickled, copied and forked, though they use sockets and locks."""

import os
import weakref
from typing import Any, ClassVar


class Portable:
    """A copy has the original's settings, and sockets and locks of its own. So has a forked child."""

    _NOT_COPIED: ClassVar[tuple[str, ...]] = ()  # The attributes that `_start` sets.

    def _start(self) -> None:
        """Make what no copy shares. A subclass extends this, and calls it at the end of `__init__`."""
        _started[id(self)] = self

    def _start_in_child(self) -> None:
        self._start()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._NOT_COPIED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()


_started: weakref.WeakValueDictionary[int, Portable] = weakref.WeakValueDictionary()


def _after_fork() -> None:
    for portable in list(_started.values()):
        portable._start_in_child()


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_after_fork)
