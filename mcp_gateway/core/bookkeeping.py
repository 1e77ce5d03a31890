"""Best-effort notes that reads leave behind, written off the request's path."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import partial

from eventlog.events.agents import AgentSeen
from eventlog.events.memories import MemoriesUsed
from mcp_gateway.core.draft import Draft
from mcp_gateway.runtime.writer import Job, Outcome, Writer
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State

PRESENCE_EVERY = timedelta(minutes=10)
USE_EVERY = timedelta(days=1)
PATIENCE_SECONDS = 3
IDS_PER_EVENT = 500


def presence_is_due(state: State, agent: str, verified: bool, now: datetime) -> bool:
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


class Bookkeeper:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._in_flight: dict[tuple[str, str], asyncio.Future[Outcome]] = {}
        self._used: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, workspace: str, job: Job) -> None:
        key = workspace, job.agent
        self._in_flight[key] = written = self._writer.submit(workspace, job, patience=PATIENCE_SECONDS)
        written.add_done_callback(lambda _: self._in_flight.get(key) is written and self._in_flight.pop(key))

    async def settled(self, workspace: str, agent: str) -> None:
        """Wait for this agent's notes, for a read whose answer rests on them."""
        if written := self._in_flight.get((workspace, agent)):
            await asyncio.wait([written], timeout=PATIENCE_SECONDS)

    def used(self, state: State, memory_ids: Iterable[str], now: datetime) -> None:
        """Gathered until `flush`, so that a run of searches costs one append."""
        if due := [memory_id for memory_id in memory_ids if use_is_due(state, memory_id, now)]:
            self._used[state.name].update(due)

    def flush(self) -> None:
        while self._used:
            workspace, used = self._used.popitem()
            ids = sorted(used)
            for start in range(0, len(ids), IDS_PER_EVENT):
                self.note(workspace, Job(partial(note_uses, ids[start : start + IDS_PER_EVENT])))
