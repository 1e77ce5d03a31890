"""Leaving a note for whoever comes next."""

from typing import Annotated

from msgspec import Meta

from eventlog.events.handoffs import HandoffLeft
from mcp_gateway.core.arguments import Command, Note
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result

THREADS_MAX = 6


class LeaveHandoff(Command, frozen=True, kw_only=True):
    """Before you stop, say what you did and what is left open (up to 6 threads). It replaces your earlier
    threads."""

    summary: Note
    open_threads: Annotated[tuple[Note, ...], Meta(max_length=THREADS_MAX)] = ()


class HandoffId(Result, frozen=True):
    id: str


def leave_handoff(draft: Draft, command: LeaveHandoff) -> HandoffId:
    handoff_id = draft.new_id("note", command.summary)
    draft.emit(HandoffLeft(handoff_id, command.summary, command.open_threads))
    return HandoffId(handoff_id)
