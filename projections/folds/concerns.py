"""What a person has dismissed. Concerns themselves are worked out when asked for, and are not stored."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from eventlog.events.concerns import ConcernDismissed
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record

if TYPE_CHECKING:
    from projections.folds.state import State


class Dismissal(Record, frozen=True):
    table = "dismissals"

    concern: str
    by: str
    at: datetime


@folds(ConcernDismissed)
def fold_dismissal(state: State, event: ConcernDismissed, stamp: Stamp) -> list[Record]:
    return [Dismissal(event.key, stamp.by, stamp.at)]
