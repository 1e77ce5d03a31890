"""The write path: decide queued commands in order, append their events as one commit, and only then reply.

Theory of operation
-------------------

A rule may only act on the latest state of its workspace, and any number of gateways may be writing. They
share no lock and elect no leader. Instead each append tells NATS which commit it expects to follow, and NATS
refuses it if another came first. So a stored commit proves that the state behind it was the latest.

Each workspace with work has one queue of jobs, and one task that takes them round this loop:

1. Decide. Inside `State.trial`, record the leases that have lapsed, then run each waiting job's rule. A job
   sees the effects of those before it, and one that is refused is undone alone. The trial then rolls all of
   it back. Nothing awaits meanwhile, so no reader ever sees an event that is not in the log.
2. Append the events as one commit. Jobs that arrive during that round trip make up the next batch, which is
   why many callers cost little more than one.
3. Fold the stored bytes, exactly as every other gateway will, and reply.

Step 2 can end in four other ways:

- There are no events, because every job was refused or changed nothing. Then NATS has not checked our state,
  so we catch up with the log, and decide again if the workspace had moved. On a cluster, only a leader that
  has a quorum can tell us where the log ends.
- Another gateway came first (`Overtaken`). We catch up and decide again, which is safe because rules are
  pure. After two losses in a row we ask the others to give way.
- The commit was certainly not stored (`Unavailable`). The jobs stay queued until their patience runs out,
  unless the disk is full, which they are told at once.
- It may have been stored (`OutcomeUnknown`). The callers are told so, and send the same request id again. A
  command's last event holds that id and the reply, so any gateway answers a repeat without deciding twice.
"""

import asyncio
import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

import structlog
from msgspec import Raw

from eventlog.errors import LogError, NoRoom, OutcomeUnknown, Overtaken, Unavailable
from eventlog.format.commits import COMMIT_BYTES_MAX, Request, Vector, encode, encode_event, new_commit
from eventlog.format.names import GLOBAL, SYSTEM
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.stream import StreamMessage
from eventlog.jetstream.turns import Turns
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.roster import Roster
from mcp_gateway.runtime import metrics
from projections.folds.agents import FLEETLOG
from projections.folds.receipts import Receipt
from projections.folds.state import State
from projections.replica.replica import Replica
from projections.replica.workspace import Workspace

PATIENCE_SECONDS = 15  # Outlasts a leader election.
ATTEMPT_SECONDS = 3
RETRY_PAUSE_SECONDS = 0.05
COMMAND_BYTES_MAX = 512 * 1024
JOBS_PER_COMMIT = 200
JOBS_QUEUED_MAX = 50_000  # For each workspace.
LOSSES_BEFORE_ASKING = 2

log = structlog.get_logger()


@dataclass(eq=False)
class Job:
    """One command. Without a rule it only carries vectors, or prompts a look at what has expired."""

    rule: Callable[[Draft], Any] | None = None
    agent: str = FLEETLOG
    verified: bool = False
    request: Request | None = None
    is_person: bool = False
    roster: Roster = field(default_factory=Roster)
    is_admin: bool = False
    has_token: bool = False
    vectors: list[Vector] = field(default_factory=list)
    seed: str = field(default_factory=lambda: os.urandom(12).hex())


@dataclass
class Outcome:
    draft: Draft
    result: Any = None
    error: Exception | None = None
    repeats: Receipt | None = None  # The same request was carried out before.


@dataclass(eq=False)
class Queued:
    job: Job
    reply: "asyncio.Future[Outcome]"
    deadline: float
    is_fresh: bool = False  # The gateway has caught up since this job came.


@dataclass
class Batch:
    decided: list[tuple[Queued, Outcome]] = field(default_factory=list)
    events: list[Raw] = field(default_factory=list)
    vectors: list[Vector] = field(default_factory=list)
    size: int = 0


@dataclass(frozen=True)
class Failure:
    """Appends have been failing, and none has succeeded since."""

    cause: LogError
    since: float  # On the monotonic clock.
    size: int  # Of the last commit that failed.

    def is_lasting(self, seconds: float) -> bool:
        return isinstance(self.cause, NoRoom) or time.monotonic() - self.since > seconds


class Writer:
    def __init__(
        self,
        replica: Replica,
        clock: Clock,
        turns: Turns,
        *,
        expire: Callable[[Draft], bool],
        require_room: Callable[[int], None],
    ) -> None:
        """`expire` opens every batch, so that no rule meets a lapsed lease. It is False if more is due."""
        self._replica = replica
        self._clock = clock
        self._turns = turns
        self._expire = expire
        self._require_room = require_room
        self.failure: Failure | None = None
        self.faults: dict[str, str] = {}  # By workspace: the type of the exception that ended its last batch.
        self._queues: dict[str, deque[Queued]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(
        self, workspace: str, job: Job, *, patience: float = PATIENCE_SECONDS
    ) -> "asyncio.Future[Outcome]":
        """The future holds the outcome once it is safe to tell, or a `LogError`."""
        if workspace not in self._queues:
            self._queues[workspace] = deque()
            self._tasks.add(task := asyncio.create_task(self._drain(workspace)))
            task.add_done_callback(self._tasks.discard)
        queued = Queued(job, asyncio.get_running_loop().create_future(), time.monotonic() + patience)
        if len(self._queues[workspace]) < JOBS_QUEUED_MAX:
            self._queues[workspace].append(queued)
        else:
            _fail([queued], Unavailable(f"{JOBS_QUEUED_MAX:,} writes are queued here. Try again shortly."))
        return queued.reply

    def preview(self, workspace: str, jobs: Iterable[Job]) -> list[Outcome]:
        """What these jobs would do to the state as it is known now. Nothing is written."""
        state = self._replica.workspace(workspace).state
        with state.trial():
            return [self._run(state, job, self._now(state)) for job in jobs]

    async def probe(self) -> None:
        """Find out whether a failure is over, without waiting for a caller: append a commit of no events."""
        if failure := self.failure:
            await self._replica.follower.catch_up()
            await self._append(self._replica.workspace(SYSTEM), Batch(), 0, padded_to=failure.size)

    async def stop(self, *, patience: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=patience)
        for task in self._tasks:
            task.cancel()

    async def _drain(self, name: str) -> None:
        queue, losses, most = self._queues[name], 0, JOBS_PER_COMMIT
        follower = self._replica.follower
        trouble: Exception = Unavailable("Other gateways kept this workspace busy. Try again.")
        batch, is_behind = Batch(), False
        try:
            while _drop_given_up(queue, trouble):
                batch = Batch()
                try:
                    is_behind |= losses < LOSSES_BEFORE_ASKING and await self._turns.give_way(name)
                    if is_behind or follower.in_doubt or follower.failure:
                        await follower.catch_up()
                    workspace, is_behind = self._replica.workspace(name), False
                    batch, most = self._decide(workspace, islice(queue, most)), JOBS_PER_COMMIT
                    if batch.events or batch.vectors:
                        await self._append(workspace, batch, queue[0].deadline)
                    elif not await self._is_still_true(workspace, batch):
                        # Retry only these jobs: any that came after the catch-up cannot rely on it.
                        most = len(batch.decided)
                        continue
                    for queued, outcome in batch.decided:
                        queue.popleft()
                        if not queued.reply.done():
                            queued.reply.set_result(outcome)
                    if losses >= LOSSES_BEFORE_ASKING:
                        await self._turns.thank(name)
                    losses = 0
                    self.faults.pop(name, None)
                except Overtaken:
                    metrics.LOST_RACES.inc()
                    losses, is_behind = losses + 1, True
                    if losses >= LOSSES_BEFORE_ASKING:
                        await self._turns.ask(name)
                    if losses % 20 == 0:  # No race lasts this long: NATS may now hold a different log.
                        with contextlib.suppress(LogError):
                            await follower.check()
                except LogError as error:
                    trouble = error
                    is_full = isinstance(error, NoRoom)
                    if is_full or isinstance(error, OutcomeUnknown):
                        _fail([queue.popleft() for _ in batch.decided] or [queue.popleft()], error)
                    elif follower.failure:
                        return
                    await asyncio.sleep(0 if is_full else RETRY_PAUSE_SECONDS)
        except Exception as error:
            if name not in self.faults:
                log.exception("writer_failed")
            self.faults[name] = type(error).__name__
            _fail(queue, error)
        finally:
            del self._queues[name]
            if batch.events and not follower.failure:
                _fail([queued for queued, _ in batch.decided], OutcomeUnknown("The gateway is stopping."))
            _fail(queue, Unavailable(str(follower.failure or "The gateway is stopping. Try again.")))

    def _now(self, state: State) -> datetime:
        return max(self._clock.now(), state.at)

    def _decide(self, workspace: Workspace, waiting: Iterable[Queued]) -> Batch:
        state, batch = workspace.state, Batch()
        now = self._now(state)
        with state.trial():
            expiry = self._run(state, Job(self._expire), now)
            if expiry.error:
                raise expiry.error
            batch.events = [encode_event(event, stamp) for event, stamp in expiry.draft.events]
            batch.size = sum(map(len, batch.events))
            for queued in waiting if expiry.result else ():
                undo = state.savepoint()
                outcome = self._run(state, queued.job, now)
                events = _encoded(queued.job, outcome)
                if (size := sum(map(len, events))) > COMMAND_BYTES_MAX:
                    undo()
                    events, size, outcome.error = [], 0, _too_large(size)
                vectors = queued.job.vectors if events or not queued.job.rule else []
                if workspace.is_loaded:
                    vectors = [vector for vector in vectors if not workspace.has_vector(vector)]
                size += sum(len(vector.data) * 4 // 3 + 1000 for vector in vectors)
                if batch.size and batch.size + size > COMMIT_BYTES_MAX:
                    break
                batch.decided.append((queued, outcome))
                batch.events += events
                batch.vectors += vectors
                batch.size += size
        return batch

    def _run(self, state: State, job: Job, now: datetime) -> Outcome:
        shared = state if state.name == GLOBAL else self._replica.workspace(GLOBAL).state
        outcome = Outcome(
            Draft(
                state,
                shared,
                job.agent,
                job.verified,
                now,
                job.seed,
                job.is_person,
                job.roster,
                job.is_admin,
                job.has_token,
            )
        )
        if job.request:
            outcome.repeats = state.receipts.find(job.agent, job.request.id, now)
        if job.rule and not outcome.repeats:
            undo = state.savepoint()
            try:
                outcome.result = job.rule(outcome.draft)
            except Exception as error:  # A refusal, or our own bug: either way it ends this job alone.
                undo()
                outcome.draft.events, outcome.draft.records, outcome.error = [], [], error
        if job.request and outcome.draft.events:
            state.note_request(job.request.id, outcome.draft.events[-1][1])
        return outcome

    async def _append(self, workspace: Workspace, batch: Batch, deadline: float, padded_to: int = 0) -> None:
        stream, follower = self._replica.stream, self._replica.follower
        commit = encode(
            new_commit(stream.log_id, workspace.name, workspace.head, batch.events, batch.vectors)
        ).ljust(padded_to)
        started = time.monotonic()
        deadline = max(deadline, started + ATTEMPT_SECONDS)
        try:
            self._require_room(len(commit))
            sequence = await stream.append(
                workspace.name, commit, after=workspace.sequence, deadline=deadline, confirm=follower.confirm
            )
        except (Unavailable, OutcomeUnknown) as error:
            self.failure = Failure(error, self.failure.since if self.failure else started, len(commit))
            raise
        self.failure = None
        metrics.COMMITS.inc()
        metrics.EVENTS.inc(len(batch.events))
        # State is folded from the stored bytes, as on every other gateway, so a replay cannot differ.
        while True:
            try:
                return await follower.reach(StreamMessage(sequence, commit))
            except LogError as error:
                if time.monotonic() > deadline or follower.failure:
                    raise OutcomeUnknown(str(error)) from error
            await asyncio.sleep(RETRY_PAUSE_SECONDS)

    async def _is_still_true(self, workspace: Workspace, batch: Batch) -> bool:
        """A refusal appends nothing, so NATS cannot tell us that our state was old. Catch up first."""
        if all(queued.is_fresh for queued, _ in batch.decided):
            return True
        decided_at = workspace.sequence
        await self._replica.follower.catch_up()
        for queued, _ in batch.decided:
            queued.is_fresh = True
        return self._replica.workspace(workspace.name).sequence == decided_at


def _encoded(job: Job, outcome: Outcome) -> list[Raw]:
    if not outcome.draft.events:
        return []
    *earlier, (last, stamp) = outcome.draft.events
    request = job.request and Request(
        job.request.id, job.request.hash, Raw(encode(outcome.result)), tuple(outcome.draft.warnings)
    )
    return [*(encode_event(*pair) for pair in earlier), encode_event(last, stamp, request)]


def _drop_given_up(queue: deque[Queued], trouble: Exception) -> bool:
    """Drop the jobs whose time is up or whose caller has gone, and say whether any are left."""
    now = time.monotonic()
    for queued in [queued for queued in queue if queued.deadline < now or queued.reply.done()]:
        queue.remove(queued)
        _fail([queued], Unavailable(str(trouble)))
    return bool(queue)


def _fail(jobs: Iterable[Queued], error: Exception) -> None:
    for queued in jobs:
        if not queued.reply.done():
            queued.reply.set_exception(error)
            queued.reply.exception()  # Marks it as seen: nobody waits for bookkeeping.


def _too_large(size: int) -> Refusal:
    message = (
        f"This call would write {size:,} bytes, and the limit is {COMMAND_BYTES_MAX:,}. Shorten or split it."
    )
    return Refusal("too_large", message, limit=COMMAND_BYTES_MAX)
