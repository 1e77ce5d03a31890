"""Forgetting, restoring and erasing, which are the same for every kind of record."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.memories import MemoryForgotten
from eventlog.events.records import Erased, RecordForgotten, RecordRestored
from eventlog.format.commits import Stamp
from projections.folds import memories
from projections.folds.memories import Memory
from projections.folds.registry import folds
from projections.folds.sources import Source
from projections.folds.table import Record

if TYPE_CHECKING:
    from projections.folds.state import State


class Erasure(Record, frozen=True):
    table = "erasures"

    id: str
    by: str
    at: datetime
    reason: str | None


@folds(RecordForgotten, RecordRestored)
def fold(state: State, event: RecordForgotten | RecordRestored, stamp: Stamp) -> list[Record]:
    record = state.find(event.id)
    assert record
    forgotten = isinstance(event, RecordForgotten)
    if isinstance(record, Source):
        record = replace(record, pruned=isinstance(event, RecordForgotten) and event.pruned)
    return [replace(record, forgotten=forgotten)]


@folds(Erased)
def fold_erasure(state: State, event: Erased, stamp: Stamp) -> list[Record]:
    erasure = Erasure(event.id, stamp.by, stamp.at, event.reason)
    record = state.find(event.id)
    if isinstance(record, Memory):
        return [erasure, *memories.fold(state, MemoryForgotten(event.id), stamp)]
    return [erasure, *fold(state, RecordForgotten(event.id), stamp)] if record else [erasure]
