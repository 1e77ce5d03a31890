"""The notes that agents leave when they stop, and the threads that those leave open."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from mcp_gateway.core.results import Result
from mcp_gateway.memory.rules.handoffs import HandoffId, LeaveHandoff, leave_handoff
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.handoffs import Handoff
from projections.folds.state import State

RECENT = timedelta(days=7)


class HandoffView(Result, frozen=True):
    id: str
    agent: str
    summary: str
    open_threads: tuple[str, ...]
    at: datetime
    files: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None


def handoff_view(note: Handoff) -> HandoffView:
    return HandoffView(
        note.id, note.agent, note.summary, note.open_threads, note.at, note.files, note.branch, note.commit
    )


def latest(state: State, now: datetime | None) -> Iterator[HandoffView]:
    """Each agent's last note and unfinished work, newest first. With `now`, those of the last seven days."""
    for note in state.handoffs.newest():
        if now and now - note.at > RECENT:
            return
        yield handoff_view(note)


OPERATIONS = [
    Operation(
        "leave_handoff",
        LeaveHandoff,
        HandoffId,
        write(leave_handoff, embed=True),
        scope="write",
        group="memory",
    ),
]
