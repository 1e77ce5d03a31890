"""One call in progress: what a handler can know and do."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import msgspec

from eventlog.events.showings import Glimpse, RecordsShown
from eventlog.format.commits import Request
from eventlog.format.names import GLOBAL, SYSTEM
from mcp_gateway.core.access import Grant, authenticate
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget
from mcp_gateway.core.roster import Roster
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime.contexts import Holdings
from mcp_gateway.runtime.waits import Cue, Place, Sift
from mcp_gateway.runtime.writer import Job, Outcome
from projections.checkpoint.file import Checkpoint
from projections.folds.agents import ANONYMOUS, reader_key
from projections.folds.state import Replacement, State
from projections.folds.tokens import Token
from projections.history import queries
from projections.replica.searchable import document_of, is_task, task_id_of
from projections.replica.workspace import Workspace
from projections.search import Document, language_of

if TYPE_CHECKING:
    from mcp_gateway.runtime.gateway import Gateway

SHOWN_PER_EVENT = 500
STALE_WARNING = "The log cannot be reached, so this may miss the latest changes."

A = TypeVar("A")
T = TypeVar("T")


@dataclass
class Call:
    gateway: Gateway
    origin: Origin
    grant: Grant
    agent: str
    workspace_name: str
    own_workspace_name: str  # The same, unless the call went to `global` from elsewhere.
    request: Request
    is_person: bool
    operation: str
    stale: bool = False  # The log could not be reached, so the answer comes from what is known.
    peek: bool = False
    warnings: list[str] = field(default_factory=list)
    vectors: dict[str, bytes] = field(default_factory=dict)  # Of the text that the call wrote, by model.
    news: str | None = None  # What else the caller should know, added to the reply.

    @property
    def workspace(self) -> Workspace:
        return self.gateway.replica.workspace(self.workspace_name)

    @property
    def state(self) -> State:
        return self.workspace.state

    @property
    def shared(self) -> State:
        return self.gateway.replica.workspace(GLOBAL).state

    @property
    def in_view(self) -> list[Workspace]:
        """The call's workspace, then `global`."""
        return [self.gateway.replica.workspace(name) for name in dict.fromkeys((self.workspace_name, GLOBAL))]

    @property
    def checkpoint(self) -> Checkpoint:
        return self.gateway.replica.checkpoint

    @property
    def now(self) -> datetime:
        return self.gateway.clock.now()

    @property
    def roster(self) -> Roster:
        return self.gateway.roster(self.workspace_name)

    @property
    def reader(self) -> str | None:
        """The agent whose private messages this caller may see."""
        return self.agent if self.agent != ANONYMOUS and self.grant.vouches_for_names else None

    @property
    def borrowing_token(self) -> str | None:
        """The caller's token, if it is bound to no agent and so only borrows the name.

        Its reads keep a position of their own, so that they never move that agent's.
        """
        return None if self.grant.is_bound else self.grant.token_id

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)

    async def catch_up(self) -> None:
        """For a write that will append nothing, as in a dry run."""
        if not await self.gateway.catch_up():
            self.stale = True
            self.warn(STALE_WARNING)

    def warn_of_more(self, budget: Budget, advice: str) -> None:
        if budget.more:
            self.warn(f"There is more: {advice}.")

    def job(self, rule: Callable[[Draft], Any], request: Request | None = None) -> Job:
        is_admin, has_token = self.grant.includes("admin"), self.grant.token_id is not None
        return Job(
            rule, self.agent, self.grant.is_bound, request, self.is_person, self.roster, is_admin, has_token
        )

    async def write(
        self,
        rule: Callable[[Draft, A], T],
        command: A,
        *,
        embed: bool = False,
        meanwhile: Callable[[], object] | None = None,
    ) -> T:
        """Carry out a rule, once. Its result is stored for retries, so it must quote no one's text.

        `meanwhile` is called when `vectors` is ready, to start what can be done while the disk syncs.
        """
        job = self.job(lambda draft: rule(draft, command), self.request)
        if embed:
            await self.embed([job], with_task=True)
        self.vectors = {vector.model: vector.data for vector in job.vectors}
        if meanwhile:
            meanwhile()
        outcome = await self.gateway.writer.submit(self.workspace_name, job)
        if outcome.error:
            raise outcome.error
        if outcome.repeats:
            first = await queries.request_at(self.checkpoint, self.workspace_name, outcome.repeats.n)
            if not first.hash:
                raise Refusal(
                    "conflict",
                    f"The request {first.id!r} was carried out, and its text has since been erased for good.",
                )
            if first.hash != self.request.hash:
                raise Refusal(
                    "conflict", f"The request_id {first.id!r} was used with other arguments. Use a new one."
                )
            self.warnings += first.warnings
            result: T = msgspec.json.decode(first.reply, type=get_type_hints(rule)["return"])
            return result
        self.warnings += outcome.draft.warnings
        if embed:
            self.notice_language([outcome])
        return outcome.result  # type: ignore[no-any-return]

    async def write_each(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Carry out jobs in order, each standing or falling alone."""
        return list(
            await asyncio.gather(*(self.gateway.writer.submit(self.workspace_name, job) for job in jobs))
        )

    def notice_language(self, outcomes: Iterable[Outcome]) -> None:
        """Tell the caller if what it has written changes how this workspace is searched, or should."""
        records = (record for outcome in outcomes for record in outcome.draft.records)
        written, models = list(filter(None, map(document_of, records))), self.gateway.models
        self.warn(models.notice_records(self.workspace, written))
        if any(language_of(document.text) == "other" for document in written):
            self.warn(models.language_hint(self.workspace, written))

    async def embed(self, jobs: Sequence[Job], *, with_task: bool = False) -> None:
        """Give jobs the vectors of the texts that they will write. `backfill` later embeds any missed.

        Tasks go without, except that `with_task` embeds the one that a job is about.
        """
        if not self.gateway.models.embedder:
            return
        outcomes = self.gateway.writer.preview(self.workspace_name, jobs)
        written = {
            document.id: (job, document)
            for job, outcome in zip(jobs, outcomes, strict=True)
            for document in map(document_of, outcome.draft.records)
            if document and (not is_task(document) or (with_task and _is_about(outcome.draft, document)))
        }
        documents = [document for _, document in written.values()]
        for vector in await self.gateway.semantics.vectors_for(self.workspace, documents):
            job = written[vector.id][0]
            # Only one record's, since two long texts' might not fit in a commit.
            if not job.vectors or job.vectors[0].id == vector.id:
                job.vectors.append(vector)

    def afterwards(self, work: Callable[[A], object], argument: A) -> None:
        """In the loop's next turn: once the reply has left, and before its caller can have called again."""
        asyncio.get_running_loop().call_soon(work, argument)

    def note(
        self, rule: Callable[[Draft], object], workspace: str | None = None, *, for_retry: bool = False
    ) -> None:
        """Write bookkeeping without waiting for it. `for_retry` stores the rule's result for `first_note`."""
        if self.agent != ANONYMOUS and not (self.stale or self.peek):
            request = self._read_request if for_retry else None
            self.gateway.bookkeeper.note(workspace or self.workspace_name, self.job(rule, request))

    async def first_note(self, kind: type[T], workspace: str) -> T | None:
        """If this read repeats an earlier one, as after a lost reply, the result of what that one noted."""
        request, receipts = self._read_request, self.gateway.replica.workspace(workspace).state.receipts
        if not (receipt := request and receipts.find(self.agent, request.id, self.now)):
            return None
        first = await queries.request_at(self.checkpoint, workspace, receipt.n)
        return msgspec.json.decode(first.reply, type=kind)

    @property
    def _read_request(self) -> Request | None:
        """Apart from the ids of writes, so that a read never uses one up."""
        if not self.request.hash:
            return None
        return Request(f"{self.request.id}\n{self.request.hash}\n{self.borrowing_token}", self.request.hash)

    async def notes_settled(self) -> None:
        for workspace in (self.workspace_name, GLOBAL):
            await self.gateway.bookkeeper.settled(workspace, self.agent)

    @property
    def holdings(self) -> Holdings:
        return self.gateway.bookkeeper.contexts.of(
            self.own_workspace_name, reader_key(self.agent, self.borrowing_token)
        )

    def begin_context(self) -> None:
        if not self.peek:
            reader = reader_key(self.agent, self.borrowing_token)
            self.gateway.bookkeeper.contexts.begin(self.own_workspace_name, reader, self.now)

    def glimpse(self, workspace: str, record_id: str, version: int | None = None) -> Glimpse:
        """By default, of the record's current version."""
        record = self.gateway.replica.workspace(workspace).state.find(record_id)
        return Glimpse(
            record_id,
            version or getattr(record, "version", 1),
            is_global=workspace != self.own_workspace_name,
        )

    def note_shown(self, shown: Iterable[Glimpse]) -> None:
        """Record what the reply holds. A token that cannot write as this agent cannot speak for it either."""
        speaks_for_agent = self.grant.is_bound or self.grant.includes("write")
        if self.agent == ANONYMOUS or self.peek or not speaks_for_agent:
            return
        fresh = self.holdings.add(shown, now := self.now)
        own = self.gateway.replica.workspace(self.own_workspace_name).state
        for start in range(0, len(fresh), SHOWN_PER_EVENT):
            event = RecordsShown(self.operation, now, own.n, tuple(fresh[start : start + SHOWN_PER_EVENT]))
            self.gateway.bookkeeper.note_later(own.name, self.job(partial(Draft.emit, event=event)))

    def note_used(self, used: Iterable[tuple[str, str]]) -> None:
        """Takes each memory's workspace and id."""
        now = self.now
        for workspace, memory_id in () if self.peek else used:
            self.gateway.bookkeeper.used(self.gateway.replica.workspace(workspace).state, [memory_id], now)

    async def wait(
        self,
        is_time: Callable[[], object],
        deadline: float,
        cues: Callable[[], Iterable[Cue]],
        *,
        every: Callable[[], float] = lambda: inf,
    ) -> bool:
        """Wait until `is_time()`. False if the monotonic `deadline` comes first, or the caller has gone.

        It is asked at once, at each of the `cues`, and after `every` so many seconds.
        """
        gateway, deadline = self.gateway, min(deadline, self.origin.wait_ends)
        if time.monotonic() >= deadline or await self.origin.hung_up():
            return False
        hang_up = Cue(object())
        self.origin.leaving().add_done_callback(lambda _: gateway.waits.wake(hang_up))
        while (left := deadline - time.monotonic()) > 0 and not gateway.is_draining:
            awaited = [Cue(None, SYSTEM, _token_changes), self.origin.cancellation, hang_up]
            if gateway.is_open:
                # Meanwhile the token may have been revoked, or a first token may have closed the gateway.
                authenticate(gateway.system, self.origin.token, is_exposed=gateway.options.is_exposed)
                if is_time():
                    return not await self.origin.hung_up()
                awaited += cues()
            is_cued = await gateway.waits.sleep(awaited, min(left, every()))
            if await self.origin.hung_up():
                break
            if is_cued and time.monotonic() >= deadline:  # It came at the last moment.
                return gateway.is_open and bool(is_time())
        return False

    def cue(self, sift: Sift, key: Hashable = None) -> Cue:
        return Cue(key, self.workspace_name, sift)

    def in_line(self, *wanted: Hashable) -> AbstractContextManager[Place]:
        """Behind the workspace's other callers that want the same."""
        return self.gateway.waits.in_line((self.workspace_name, *wanted), self.agent)

    def has_line(self, *wanted: Hashable) -> bool:
        return self.gateway.waits.has_line((self.workspace_name, *wanted))


def _token_changes(_: State, changes: list[Replacement]) -> Iterable[None]:
    return (None for record, _ in changes if isinstance(record, Token))


def _is_about(draft: Draft, task: Document) -> bool:
    first_event, _ = draft.events[0]
    return first_event.subject == task_id_of(task)
