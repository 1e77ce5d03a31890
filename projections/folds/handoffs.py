"""Handoff notes."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.handoffs import HandoffLeft, ThreadsClosed
from eventlog.format.commits import Stamp
from projections.folds.file_index import FileIndex
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State


class Handoff(Record, frozen=True):
    table = "handoffs"

    id: str
    n: int
    agent: str
    summary: str
    open_threads: tuple[str, ...]
    at: datetime
    forgotten: bool = False
    version: int = 1
    files: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None
    closed_threads: tuple[str, ...] = ()
    of_one_work: bool = False


class Handoffs(Table[Handoff]):
    def __init__(self) -> None:
        super().__init__()
        self.by_agent = self.ordered(lambda note: ((note.agent, note.n),))
        self.about = FileIndex(self, lambda note: () if note.forgotten else note.files)
        self._unfinished_work = self.ordered(
            lambda note: (
                ((None, note.n),) if note.of_one_work and note.open_threads and not note.forgotten else ()
            )
        )
        self.in_order = self.ordered(lambda note: () if note.forgotten else ((None, note.n),))

    def still_open(self, note: Handoff) -> tuple[str, ...]:
        """A note's threads, unless a later note of its agent has replaced them."""
        return note.open_threads if note.of_one_work or self.by_agent.last(note.agent) is note else ()

    def newest(self) -> Iterator[Handoff]:
        """Each agent's last note, and those on its other work that have open threads, newest first."""
        unfinished = (
            note for note in self._unfinished_work.falling() if self.by_agent.last(note.agent) is not note
        )
        return heapq.merge(self._last_of_each_agent(), unfinished, key=lambda note: -note.n)

    def _last_of_each_agent(self) -> Iterator[Handoff]:
        """Forgetting an agent's last note does not reopen its older ones."""
        agents_left = len(self.by_agent.groups())
        for note in self.in_order.falling():
            if self.by_agent.last(note.agent) is note:
                yield note
                if not (agents_left := agents_left - 1):
                    return


@folds(HandoffLeft)
def fold_note(state: State, event: HandoffLeft, stamp: Stamp) -> list[Record]:
    note = Handoff(**event.given(), n=stamp.n, agent=stamp.by, at=stamp.at)
    before = state.handoffs.get(event.id)
    return [
        replace(note, version=before.version + 1, closed_threads=before.closed_threads) if before else note
    ]


@folds(ThreadsClosed)
def fold_closing(state: State, event: ThreadsClosed, stamp: Stamp) -> list[Record]:
    note = state.handoffs[event.id]
    closed = tuple(thread for position, thread in enumerate(note.open_threads) if position in event.positions)
    still_open = tuple(thread for thread in note.open_threads if thread not in closed)
    return [replace(note, open_threads=still_open, closed_threads=(*note.closed_threads, *closed))]
