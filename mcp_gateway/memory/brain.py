"""What the project brain has left here: its summary, its stale decisions, and the state of its last run."""

from datetime import datetime
from itertools import islice

from eventlog.events.event import Metadata
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.memory.rules.brain import RecordBrain, record_brain
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.memories import Memory
from projections.folds.settings import BRAIN
from projections.folds.state import State

STALE_DECISIONS = 10


def stale_decisions(state: State) -> list[Memory]:
    """The stale decisions, the last changed first."""
    return sorted(state.memories.marked_stale("decision"), key=lambda memory: memory.updated_at, reverse=True)


def project_summary(state: State) -> str:
    brain = state.brain.get(BRAIN)
    stale = stale_decisions(state)
    lines = [
        f"- [{memory.id}] {memory.title}: {snippet(memory.stale_reason or 'marked stale')}"
        for memory in stale
    ]
    if len(lines) > STALE_DECISIONS:
        lines[STALE_DECISIONS:] = [f"- {len(lines) - STALE_DECISIONS} more: call get_stale_memories."]
    parts = (brain.summary if brain else "", "\n".join(["Stale decisions:", *lines]) if lines else "")
    return "\n\n".join(filter(None, parts))


NEW_NOTES_COUNTED = 1000


class GetBrain(Arguments, frozen=True, kw_only=True):
    """When the project brain was built and refreshed, and what it noted for its next run."""


class BrainView(Result, frozen=True):
    summary: str
    new_notes: int
    state: Metadata | None = None
    built_at: datetime | None = None
    refreshed_at: datetime | None = None


def brain_view(state: State) -> BrainView:
    brain = state.brain.get(BRAIN)
    after = (brain.n if brain else 0) + 1
    handoffs = islice(state.handoffs.in_order.rising(start=after), NEW_NOTES_COUNTED)
    changes = islice(state.memory_changes.in_order.rising(start=after), NEW_NOTES_COUNTED)
    new_notes = len(list(handoffs)) + sum(change.status_before is None for change in changes)
    if brain is None:
        return BrainView("", new_notes, {})
    return BrainView(brain.summary, new_notes, brain.state or {}, brain.built_at, brain.refreshed_at)


async def get_brain(call: Call, _: GetBrain) -> BrainView:
    return brain_view(call.state)


OPERATIONS = [
    Operation("get_brain", GetBrain, BrainView, get_brain, scope="read"),
    Operation("record_brain", RecordBrain, Result, write(record_brain), scope="write", masks_secrets=True),
]
