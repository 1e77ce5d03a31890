"""The context pack: the brain's summary of the project, and the decisions that the code has left behind."""

from mcp_gateway.core.results import snippet
from projections.folds.memories import Memory
from projections.folds.settings import BRAIN
from projections.folds.state import State

STALE_DECISIONS = 10


def stale_decisions(state: State) -> list[Memory]:
    """The last changed first."""
    return sorted(state.memories.marked_stale("decision"), key=lambda memory: memory.updated_at, reverse=True)


def context_pack(state: State) -> str:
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
