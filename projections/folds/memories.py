"""Memories, the trail of their changes, and when each was last used."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import UNSET, Struct
from msgspec.structs import asdict, replace

from eventlog.events.event import Metadata
from eventlog.events.memories import (
    Imported,
    Link,
    MemoriesUsed,
    MemoryForgotten,
    MemoryKept,
    MemoryStatus,
    MemoryStored,
    MemoryType,
    MemoryUpdated,
    Provenance,
)
from eventlog.format.commits import Stamp
from projections.folds.file_index import FileIndex
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.sources import Source
    from projections.folds.state import State

IN_FORCE = ("current", "stale")
LIVE = (*IN_FORCE, "proposed")
ALWAYS_IN_CONTEXT = ("rule", "profile")


class EarlierStatus(Struct, frozen=True, gc=False):
    """A status with what explains it, kept so that forgetting and superseding can be undone."""

    status: MemoryStatus
    stale_reason: str | None = None
    superseded_by: str | None = None


class Memory(Record, frozen=True):
    table = "memories"

    id: str
    type: MemoryType
    title: str
    content: str
    tags: tuple[str, ...]
    status: MemoryStatus
    version: int
    created_by: str
    created_at: datetime
    updated_by: str
    updated_at: datetime
    links: tuple[Link, ...] = ()
    occurred_at: datetime | None = None
    expires: datetime | None = None
    metadata: Metadata | None = None
    sources: tuple[Provenance, ...] = ()
    code_terms: tuple[str, ...] = ()
    stale_reason: str | None = None
    superseded_by: str | None = None
    imported: Imported | None = None
    pruned: bool = False
    ballot_n: int | None = None  # The ballot that made this version, if one did.
    before_forgotten: EarlierStatus | None = None
    before_superseded: EarlierStatus | None = None
    files: tuple[str, ...] = ()
    moved_to: str | None = None

    @property
    def dated(self) -> datetime:
        """The time that its age counts from."""
        return self.occurred_at or self.created_at

    @property
    def is_always_given(self) -> bool:
        return self.type in ALWAYS_IN_CONTEXT and self.status in IN_FORCE

    @property
    def forgotten(self) -> bool:
        return self.status == "forgotten"


class MemoryVersion(Memory, frozen=True):
    table = "memory_versions"

    n: int = 0


class MemoryChange(Record, frozen=True):
    """What deltas are made from. It names the changed fields and holds no text."""

    table = "memory_changes"

    n: int
    memory_id: str
    version: int
    status_before: MemoryStatus | None
    status: MemoryStatus
    fields: tuple[str, ...]
    by: str
    at: datetime
    is_of_a_rule: bool = False  # It changed what every agent is always given: a rule, or the profile.


class MemoryUse(Record, frozen=True):
    table = "memory_uses"

    memory_id: str
    last_used_at: datetime
    days_used: int
    distinct_from: tuple[str, ...] = ()
    kept_at: datetime | None = None  # By a review.


def import_origin(record: Memory | Source) -> tuple[str, ...]:
    return (record.imported.origin,) if record.imported else ()


def part_of(record: Memory | Source) -> tuple[tuple[str, str], ...]:
    return ((record.imported.origin, record.imported.part),) if record.imported else ()


class Memories(Table[Memory]):
    def __init__(self) -> None:
        super().__init__()
        self._by_text = self.lookup(lambda m: (hash(m.content.strip()),) if m.status in LIVE else ())
        self._by_title = self.lookup(lambda m: () if m.forgotten else (hash(m.title.casefold()),))
        self.linking_to = self.lookup(lambda m: () if m.forgotten else [link.to for link in m.links])
        self.about = FileIndex(self, lambda m: () if m.status in ("forgotten", "rejected") else m.files)
        self.from_origin = self.lookup(import_origin)
        self._by_part = self.lookup(part_of)
        self.marked_stale = self.lookup(lambda m: (m.type,) if m.status == "stale" else ())
        self.expiring = self.ordered(
            lambda m: ((None, m.expires),) if m.expires and m.status in IN_FORCE else ()
        )
        self.in_force = self.ordered(lambda m: ((m.type, m.dated),) if m.status in IN_FORCE else ())

    def imported_as(self, origin: str, part: str) -> Memory | None:
        return next(iter(self._by_part((origin, part))), None)

    def with_text(self, kind: str, content: str) -> Memory | None:
        return next(iter(self.all_with_text(kind, content)), None)

    def all_with_text(self, kind: str, content: str) -> list[Memory]:
        text = content.strip()
        return [m for m in self._by_text(hash(text)) if m.type == kind and m.content.strip() == text]

    def in_reading_order(self, kind: str) -> list[Memory]:
        """Those in force, oldest first, except that the passages of one file stay together and in order."""
        first_dates: dict[str, datetime] = {}

        def place(memory: Memory) -> tuple[datetime, str, float]:
            imported = memory.imported
            if imported is None:
                return memory.dated, "", 0
            if imported.position is None:
                return memory.dated, imported.origin, 0
            return first_dates.setdefault(imported.origin, memory.dated), imported.origin, imported.position

        return sorted(self.in_force.rising(kind), key=place)

    def titled(self, title: str) -> Memory | None:
        """The memory with this title. Among several, a live one wins, and then the newest."""
        return max(self.all_titled(title), key=lambda m: (m.status in LIVE, m.created_at), default=None)

    def all_titled(self, title: str) -> list[Memory]:
        wanted = title.casefold()
        return [m for m in self._by_title(hash(wanted)) if m.title.casefold() == wanted]


class MemoryChanges(Table[MemoryChange]):
    def __init__(self) -> None:
        super().__init__(is_blind=True)
        self.in_order = self.ordered(lambda change: ((None, change.n),))
        self.of_rules = self.ordered(lambda change: ((None, change.n),) if change.is_of_a_rule else ())


@folds(MemoryStored, MemoryUpdated, MemoryForgotten)
def fold(state: State, event: MemoryStored | MemoryUpdated | MemoryForgotten, stamp: Stamp) -> list[Record]:
    before = state.memories.get(event.id)
    memory = after(before, event, stamp)
    fields = tuple(changed_fields(event)) if isinstance(event, MemoryUpdated) else ()
    status_before = before.status if before else None
    is_of_a_rule = any(form and form.is_always_given for form in (before, memory))
    change = MemoryChange(
        stamp.n,
        memory.id,
        memory.version,
        status_before,
        memory.status,
        fields,
        stamp.by,
        stamp.at,
        is_of_a_rule,
    )
    return [memory, MemoryVersion(**asdict(memory), n=stamp.n), change]


def after(
    before: Memory | None, event: MemoryStored | MemoryUpdated | MemoryForgotten, stamp: Stamp
) -> Memory:
    if isinstance(event, MemoryStored):
        return Memory(
            **asdict(event),
            version=before.version + 1 if before else 1,
            created_by=stamp.by,
            created_at=stamp.at,
            updated_by=stamp.by,
            updated_at=stamp.at,
        )
    assert before
    if isinstance(event, MemoryForgotten):
        changes: dict[str, Any] = {"status": "forgotten", "pruned": event.pruned}
    else:
        changes = changed_fields(event)
        if event.status is not UNSET:
            stale_reason = event.reason if event.status == "stale" else None
            cleared = {"superseded_by": None, "pruned": False, "moved_to": None}
            changes = {"stale_reason": stale_reason, **cleared, **changes}
    status = changes.get("status")
    if status in ("forgotten", "superseded") and before.status not in (status, "forgotten"):
        changes[f"before_{status}"] = EarlierStatus(before.status, before.stale_reason, before.superseded_by)
    signed = {"updated_by": stamp.by, "updated_at": stamp.at, "ballot_n": stamp.ballot_n}
    return replace(before, **changes, **signed, version=before.version + 1)


def changed_fields(event: MemoryUpdated) -> dict[str, Any]:
    return event.given(besides=("id", "reason"))


@folds(MemoriesUsed)
def fold_uses(state: State, event: MemoriesUsed, stamp: Stamp) -> list[Record]:
    uses = (_used_now(state, memory_id, stamp) for memory_id in event.ids)
    return [replace(use, days_used=use.days_used + 1) for use in uses]


@folds(MemoryKept)
def fold_keeping(state: State, event: MemoryKept, stamp: Stamp) -> list[Record]:
    use = _used_now(state, event.id, stamp)
    if event.twin:
        return [replace(use, distinct_from=(*use.distinct_from, event.twin))]
    return [replace(use, kept_at=stamp.at)]


def _used_now(state: State, memory_id: str, stamp: Stamp) -> MemoryUse:
    use = state.memory_uses.get(memory_id) or MemoryUse(memory_id, stamp.at, 0)
    return replace(use, last_used_at=stamp.at)
