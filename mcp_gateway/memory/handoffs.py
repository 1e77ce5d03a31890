"""The notes that agents leave when they stop, and the threads that those leave open."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta

from eventlog.events.handoffs import HandoffLeft
from mcp_gateway.core.arguments import Command, Note
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.state import State

THREADS_MAX = 6
RECENT = timedelta(days=7)


class LeaveHandoff(Command, frozen=True, kw_only=True):
    """Before you stop, say what you did and what is left open (up to 6 threads). It replaces your earlier
    threads."""

    summary: Note
    open_threads: Annotated[tuple[Note, ...], Meta(max_length=THREADS_MAX)] = ()


class HandoffId(Result, frozen=True):
    id: str


class HandoffView(Result, frozen=True):
    id: str
    agent: str
    summary: str
    open_threads: tuple[str, ...]
    at: datetime


def leave_handoff(draft: Draft, command: LeaveHandoff) -> HandoffId:
    handoff_id = draft.new_id("note", command.summary)
    draft.emit(HandoffLeft(handoff_id, command.summary, command.open_threads))
    return HandoffId(handoff_id)


def latest(state: State, now: datetime | None) -> Iterator[HandoffView]:
    """Each agent's newest note, newest first. With `now`, those of the last seven days."""
    for note in state.handoffs.newest():
        if now and now - note.at > RECENT:
            return
        yield HandoffView(note.id, note.agent, note.summary, note.open_threads, note.at)


OPERATIONS = [
    Operation(
        "leave_handoff",
        LeaveHandoff,
        HandoffId,
        write(leave_handoff, embed=True),
        scope="write",
        group="memory",
        writes_memory=True,
    ),
]
