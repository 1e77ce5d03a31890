"""Handoff notes."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from eventlog.events.handoffs import HandoffLeft
from eventlog.format.commits import Stamp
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


class Handoffs(Table[Handoff]):
    def __init__(self) -> None:
        super().__init__()
        self.by_agent = self.ordered(lambda note: ((note.agent, note.n),))
        self.in_order = self.ordered(lambda note: () if note.forgotten else ((None, note.n),))

    def newest(self) -> Iterator[Handoff]:
        """Each agent's last note, newest first. Forgetting that note does not reopen its older ones."""
        agents_left = len(self.by_agent.groups())
        for note in self.in_order.falling():
            if self.by_agent.last(note.agent) is note:
                yield note
                if not (agents_left := agents_left - 1):
                    return


@folds(HandoffLeft)
def fold(state: State, event: HandoffLeft, stamp: Stamp) -> list[Record]:
    return [Handoff(event.id, stamp.n, stamp.by, event.summary, event.open_threads, stamp.at)]
