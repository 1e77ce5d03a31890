"""The rules of the best-effort notes that calls leave behind: who is present, and what was read."""

from datetime import datetime, timedelta

from eventlog.events.agents import AgentSeen, SessionNamed
from eventlog.events.memories import MemoriesUsed
from mcp_gateway.core.draft import Draft
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State

PRESENCE_EVERY = timedelta(minutes=10)
USE_EVERY = timedelta(days=1)


def presence_is_due(state: State, agent: str, verified: bool, now: datetime) -> bool:
    if state.agents.living(agent):  # Its host checks in, and that stays out of the log.
        return False
    known = state.agents.get(agent)
    last = (known.last_verified_at if verified else known.last_seen_at) if known else None
    return agent != ANONYMOUS and (last is None or now - last >= PRESENCE_EVERY)


def note_presence(draft: Draft) -> None:
    if presence_is_due(draft.state, draft.agent, draft.verified, draft.now):
        draft.emit(AgentSeen())


def use_is_due(state: State, memory_id: str, now: datetime) -> bool:
    use = state.memory_uses.get(memory_id)
    return memory_id in state.memories and (
        use is None or not use.days_used or now - use.last_used_at >= USE_EVERY
    )


def note_uses(memory_ids: list[str], draft: Draft) -> None:
    if due := [memory_id for memory_id in memory_ids if use_is_due(draft.state, memory_id, draft.now)]:
        draft.emit(MemoriesUsed(tuple(due)))


def is_news_of_session(system: State, key: str, agent: str) -> bool:
    known = system.sessions.get(key)
    return known is None or known.agent not in (agent, None)


def note_session(key: str, draft: Draft) -> None:
    """Log a session's agent name, so that it outlives this gateway and a retry is still the same agent's."""
    if is_news_of_session(draft.state, key, draft.agent):
        draft.emit(SessionNamed(key))
