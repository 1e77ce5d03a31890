"""Passages of documents, commits and conversations."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from eventlog.events.event import Metadata
from eventlog.events.memories import Imported
from eventlog.events.sources import SourceKind, SourceStored
from eventlog.format.commits import Stamp
from projections.folds.memories import import_origin, part_of
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State


class Source(Record, frozen=True):
    table = "sources"

    id: str
    kind: SourceKind
    title: str
    text: str
    position: int | None
    ref: str | None
    author: str | None
    occurred_at: datetime | None
    tags: tuple[str, ...]
    metadata: Metadata | None
    imported: Imported | None
    stored_by: str
    stored_at: datetime
    forgotten: bool = False
    pruned: bool = False


class Sources(Table[Source]):
    def __init__(self) -> None:
        super().__init__()
        self.from_origin = self.lookup(import_origin)
        self._by_part = self.lookup(part_of)

    def imported_as(self, origin: str, part: str) -> Source | None:
        return next(iter(self._by_part((origin, part))), None)


@folds(SourceStored)
def fold(state: State, event: SourceStored, stamp: Stamp) -> list[Record]:
    return [Source(**asdict(event), stored_by=stamp.by, stored_at=stamp.at)]
