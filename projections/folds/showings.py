"""Who was shown which version of a record."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from eventlog.events.showings import RecordsShown
from eventlog.format.commits import Stamp
from eventlog.format.names import GLOBAL
from projections.folds.registry import folds
from projections.folds.table import Record

if TYPE_CHECKING:
    from projections.folds.state import State


class Showing(Record, frozen=True):
    table = "showings"

    id: str
    version: int
    from_workspace: str
    agent: str
    via: str
    at: datetime
    after_n: int
    verified: bool
    n: int


@folds(RecordsShown)
def fold(state: State, event: RecordsShown, stamp: Stamp) -> list[Record]:
    occasion = stamp.by, event.via, event.at, event.after_n, stamp.verified, stamp.n
    return [
        Showing(seen.id, seen.version, GLOBAL if seen.is_global else state.name, *occasion)
        for seen in event.records
    ]
