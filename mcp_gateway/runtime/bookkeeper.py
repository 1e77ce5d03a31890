"""Writing the notes that reads leave behind, off the request's path."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from mcp_gateway.core.bookkeeping import note_uses, use_is_due
from mcp_gateway.runtime.contexts import Contexts
from mcp_gateway.runtime.writer import Job, Outcome, Writer
from projections.folds.state import State

PATIENCE_SECONDS = 3
IDS_PER_EVENT = 500
LATER_MAX = 20_000


class Bookkeeper:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._in_flight: dict[tuple[str, str], asyncio.Future[Outcome]] = {}
        self._used: defaultdict[str, set[str]] = defaultdict(set)
        self._later: list[tuple[str, Job]] = []
        self.contexts = Contexts()

    def note(self, workspace: str, job: Job) -> None:
        key = workspace, job.agent
        self._in_flight[key] = written = self._writer.submit(workspace, job, patience=PATIENCE_SECONDS)
        written.add_done_callback(lambda _: self._in_flight.get(key) is written and self._in_flight.pop(key))

    def is_settled(self, workspace: str, agent: str) -> bool:
        written = self._in_flight.get((workspace, agent))
        return written is None or written.done()

    async def settled(self, workspace: str, agent: str) -> None:
        """Wait for this agent's notes, for a read whose answer rests on them."""
        if written := self._in_flight.get((workspace, agent)):
            await asyncio.wait([written], timeout=PATIENCE_SECONDS)

    def used(self, state: State, memory_ids: Iterable[str], now: datetime) -> None:
        """Gathered until `flush`, so that a run of searches costs one append."""
        if due := [memory_id for memory_id in memory_ids if use_is_due(state, memory_id, now)]:
            self._used[state.name].update(due)

    def note_later(self, workspace: str, job: Job) -> None:
        """Gathered until `flush`, like uses."""
        if len(self._later) < LATER_MAX:
            self._later.append((workspace, job))

    async def write_now(self, workspaces: Iterable[str]) -> None:
        """For a read of the notes themselves."""
        self.flush()
        waited_for = set(workspaces)
        if written := [reply for (name, _), reply in self._in_flight.items() if name in waited_for]:
            await asyncio.wait(written, timeout=PATIENCE_SECONDS)

    def flush(self) -> None:
        later, self._later = self._later, []
        for workspace, job in later:
            self.note(workspace, job)
        while self._used:
            workspace, used = self._used.popitem()
            ids = sorted(used)
            for start in range(0, len(ids), IDS_PER_EVENT):
                self.note(workspace, Job(partial(note_uses, ids[start : start + IDS_PER_EVENT])))
