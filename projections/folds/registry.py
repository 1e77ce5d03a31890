"""Which function folds each event type.

A fold only records: it returns the records that its event changes, and leaves every choice to the rule that
emitted the event. So a changed rule never changes a replay.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from eventlog.events.event import Event
from eventlog.format.commits import Stamp
from projections.folds.table import Record

Fold = Callable[[Any, Any, Stamp], list[Record]]  # Takes the state, the event and its stamp.
F = TypeVar("F", bound=Fold)

FOLDS: dict[type[Event], Fold] = {}


def folds(*kinds: type[Event]) -> Callable[[F], F]:
    def register(fold: F) -> F:
        assert FOLDS.keys().isdisjoint(kinds), "An event type has one fold."
        FOLDS.update(dict.fromkeys(kinds, fold))
        return fold

    return register
