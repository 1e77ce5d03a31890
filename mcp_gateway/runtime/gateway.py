"""The running gateway: its parts, wired together and kept in step with the log."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

import structlog

from eventlog.embedded import EmbeddedServer
from eventlog.errors import Diverged, LogError, NoRoom, OutcomeUnknown, ReaderFailed, Unavailable
from eventlog.format.names import GLOBAL, SYSTEM
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.gossip import Gossip
from eventlog.jetstream.stream import Stream
from eventlog.jetstream.turns import Turns
from eventlog.maintenance.store import Store
from eventlog.shortages import require_room, room_on, shortage_behind
from eventlog.supervision import Chores
from mcp_gateway.core.access import RateLimit
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.roster import Roster
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.backfill import Backfill
from mcp_gateway.runtime.bookkeeper import Bookkeeper
from mcp_gateway.runtime.health import LASTING_SECONDS, Health
from mcp_gateway.runtime.losses import Losses
from mcp_gateway.runtime.model_choice import ModelChoice
from mcp_gateway.runtime.presence import SHARE_SECONDS, Presence
from mcp_gateway.runtime.semantics import Semantics
from mcp_gateway.runtime.waits import Waits
from mcp_gateway.runtime.writer import Job, Writer
from projections.checkpoint.errors import CheckpointError
from projections.folds.agents import Agent
from projections.folds.state import State
from projections.replica.replica import Replica
from projections.replica.workspace import Workspace

TICK_SECONDS = 0.25
BOOKKEEPING_SECONDS = 2
LOG_CHECK_SECONDS = 2
CLOCK_SECONDS = 60
RECEIPTS_SECONDS = 3600
CATCH_UP_SECONDS = 2.5
UNHEALTHY_AFTER_SECONDS = LASTING_SECONDS
SCRUB_SECONDS = 3600
REOPEN_PAUSE_SECONDS_MAX = 30
ALARMS_AT_ONCE = 50

log = structlog.get_logger()


@dataclass(frozen=True)
class GatewayOptions:
    projections: Path
    url: str = ""
    replicas: int = 1
    model: str | None = None
    reranker: str | None = None
    is_exposed: bool = False  # Others than this machine's users can reach it, so every call needs a token.
    calls_per_second: float = 0
    memory: int = 2**30  # The bytes for loaded workspaces.
    # By workspace: the checkouts in which the console may run the project brain.
    repositories: Mapping[str, Path] = field(default_factory=dict)
    embedded: EmbeddedServer | None = None


class Expiry(Protocol):
    """The features' rules for what the passing of time does."""

    def is_due(self, state: State, now: datetime) -> bool: ...

    def expire(self, draft: Draft) -> bool: ...


class Gateway:
    replica: Replica
    writer: Writer
    bookkeeper: Bookkeeper
    clock: Clock
    presence: Presence
    losses: Losses

    def __init__(
        self, address: NatsAddress, options: GatewayOptions, expiry: Expiry, progress: Callable[[str], None]
    ) -> None:
        self.address = address
        self.options = options
        self.url = options.url
        self.models = ModelChoice(options.model, progress)
        self.semantics = Semantics(self.models, options.reranker, progress)
        self.rate_limit = RateLimit(options.calls_per_second)
        self.health = Health(self)
        self.waits = Waits()
        self.opening_failure: str | None = None
        self.is_open = False
        self.is_draining = False
        self._expiry = expiry
        self._progress = progress
        self._cleanup = contextlib.AsyncExitStack()
        self._watchers = Chores()
        self._log_chores = Chores()  # They start anew whenever the log is opened anew.
        self._looked_closely_at = self._reopened_at = self._reopen_pause = 0.0

    async def __aenter__(self) -> "Gateway":
        async with contextlib.AsyncExitStack() as cleanup:
            cleanup.callback(self.semantics.close)
            cleanup.callback(self.models.close)
            loading = asyncio.create_task(self.semantics.load())
            cleanup.callback(loading.cancel)
            self._client = await connect(self.address)
            cleanup.push_async_callback(self._client.close)
            self._turns = Turns(self._client)
            await self._turns.listen()
            self.presence = Presence(Gossip(self._client))
            await self.presence.listen()
            cleanup.push_async_callback(self._close_log)
            await self._open_log(before_serving=loading)
            cleanup.push_async_callback(self._watchers.stop)
            self._watchers.repeat("supervisor", self._supervise, every=TICK_SECONDS)
            self._watchers.repeat("open files", self.health.watch_files, every=1)
            self._watchers.repeat("health", self.health.log_changes, every=LOG_CHECK_SECONDS)
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    @property
    def system(self) -> State:
        """The state of `_system`: tokens, and the names of sessions."""
        return self.replica.workspace(SYSTEM).state

    @property
    def lag_seconds(self) -> float:
        return time.monotonic() - self.replica.follower.caught_up_at

    @property
    def failing_chores(self) -> dict[str, str]:
        writing = {"writer": min(self.writer.faults.values())} if self.writer.faults else {}
        return self._watchers.failing | self._log_chores.failing | self.replica.chores.failing | writing

    def roster(self, workspace: str) -> Roster:
        roster = self.presence.roster(workspace, self.system)
        if workspace != GLOBAL:
            return roster
        return replace(roster, namesakes=self._agents_named)

    def _agents_named(self, name: str) -> list[Agent]:
        return [workspace.state.agents[name] for workspace in self.replica.holders(name, [Agent])]

    def drain(self) -> None:
        """End every wait, since the gateway is stopping."""
        self.is_draining = True
        self.waits.wake_all()

    def require_room(self, size: int) -> None:
        """Only the embedded server's disk can be seen from here."""
        if embedded := self.options.embedded:
            require_room(embedded.folder, size)

    async def catch_up(self) -> bool:
        """Apply all that the log holds now, or say that it could not be reached."""
        try:
            async with asyncio.timeout(CATCH_UP_SECONDS):
                await self.replica.follower.catch_up()
        except (LogError, TimeoutError):
            return False
        return True

    async def expire(self, workspace: Workspace) -> None:
        """Record the leases and ballots whose time is up, so that a read finds none."""
        now = self.clock.now()
        if workspace.wakes_at and workspace.wakes_at <= now and self._expiry.is_due(workspace.state, now):
            await asyncio.wait([self.writer.submit(workspace.name, Job(), patience=1)], timeout=1)

    async def _open_log(self, before_serving: asyncio.Task[None] | None = None) -> None:
        if embedded := self.options.embedded:
            await Store(self._client, embedded.folder).require_description()
        stream = await Stream.open(self._client, replicas=self.options.replicas)
        self.clock = Clock(self._client, replicas=stream.replicas)
        for tries_left in range(30, -1, -1):  # A cluster may still be electing.
            try:
                await self.clock.synchronise()
                break
            except LogError:
                if not tries_left:
                    raise
                await asyncio.sleep(TICK_SECONDS)
        self.replica = replica = Replica(
            stream,
            self.options.projections,
            self.models.tags,
            budget=self.options.memory,
            on_commit=self.waits.notice,
        )
        self.writer = Writer(
            replica, self.clock, self._turns, expire=self._expiry.expire, require_room=self.require_room
        )
        self.bookkeeper = Bookkeeper(self.writer)
        self.losses = Losses(replica)
        await replica.start(self.clock.now(), self._progress)
        await self.losses.review_copies()
        if before_serving:
            await before_serving
        repeat = self._log_chores.repeat
        repeat(
            "embedding", Backfill(self.models, self.semantics, replica, self.writer).run, every=TICK_SECONDS
        )
        repeat("expiry", self._answer_alarms, every=TICK_SECONDS)
        repeat("bookkeeping", self._flush_bookkeeping, every=BOOKKEEPING_SECONDS)
        self.presence.start_afresh(self.clock.now())
        repeat("presence", self.presence.share, every=SHARE_SECONDS)
        repeat("clock", self.clock.synchronise, every=CLOCK_SECONDS)
        repeat("receipts", self._drop_old, every=RECEIPTS_SECONDS)
        repeat("scrub", self.losses.scrub, every=SCRUB_SECONDS, at_once=True)
        repeat("mending writes", self._mend_writes, every=1)
        self._log_chores.once("warming up", replica.load_the_latest)
        self.is_open, self.opening_failure = True, None
        self.waits.wake_all()

    async def _close_log(self) -> None:
        self.is_open = False
        await self._log_chores.stop()
        if hasattr(self, "replica"):
            self.bookkeeper.flush()
            await self.writer.stop(patience=2)
            await self.replica.stop()

    async def _supervise(self) -> None:
        """Open the log anew when the projections turn out damaged, behind, or of a log that is gone."""
        cause = await self._cause_to_reopen() if self.is_open else self.opening_failure
        waited = time.monotonic() - self._reopened_at
        if (self.is_open and not cause) or waited < self._reopen_pause:
            return
        # A cause that keeps coming back is tried less and less often.
        is_repeat = waited < 2 * REOPEN_PAUSE_SECONDS_MAX
        self._reopen_pause = min(2 * self._reopen_pause + TICK_SECONDS, REOPEN_PAUSE_SECONDS_MAX) * is_repeat
        log.error("rebuilding_projections", cause=cause)
        metrics.REBUILDS.inc()
        try:
            await self._close_log()
            await self._open_log()
        except (LogError, CheckpointError, OSError) as error:
            self.opening_failure = shortage_behind(error) or str(error)
        except Exception as error:
            self.opening_failure = (
                f"The gateway met a fault of its own ({type(error).__name__}), which its log has. "
                "It keeps trying."
            )
            raise
        finally:
            self._reopened_at = time.monotonic()

    async def _cause_to_reopen(self) -> str | None:
        follower, checkpoint = self.replica.follower, self.replica.checkpoint
        if follower.failure:
            return str(follower.failure) if isinstance(follower.failure, Diverged | ReaderFailed) else None
        if checkpoint.is_damaged:
            return "The checkpoint is damaged."
        if checkpoint.is_abandoned and room_on(self.options.projections) > 0:
            return "The DuckDB file fell behind while it could not be written."
        if time.monotonic() - self._looked_closely_at < LOG_CHECK_SECONDS:
            return None
        self._looked_closely_at = time.monotonic()
        # Commits that keep arriving do not show that none is missing, so even an idle gateway asks.
        if await self.catch_up():
            await follower.check()
        elif await self._stream_was_replaced():
            return "The stream was replaced."
        return None

    async def _stream_was_replaced(self) -> bool:
        streams = await Stream.existing(self._client)
        ours = self.replica.stream.identity
        return len(streams) == 1 and streams[0].is_usable and streams[0].identity != ours

    async def _mend_writes(self) -> None:
        if embedded := self.options.embedded:
            embedded.restart_if_disk_was_full()
        if not (failure := self.writer.failure):
            return
        try:
            await self.writer.probe()
        except (Unavailable, OutcomeUnknown) as error:
            # A server that has met a full disk goes on answering reads, and drops or refuses every write.
            is_stuck = "no space left" in str(error) or not isinstance(error, NoRoom)
            if embedded and is_stuck and failure.is_lasting(LASTING_SECONDS) and await self.catch_up():
                log.error("restarting_nats", cause=str(error))
                embedded.restart()

    async def _answer_alarms(self) -> None:
        """This loads no workspace."""

        async def answer(name: str) -> None:
            await self.expire(workspace := self.replica.workspace(name))
            self.replica.reset_alarm(workspace)

        ringing = self.replica.alarms.ringing(self.clock.now())
        for start in range(0, len(ringing), ALARMS_AT_ONCE):
            await asyncio.gather(*map(answer, ringing[start : start + ALARMS_AT_ONCE]))

    async def _flush_bookkeeping(self) -> None:
        self.bookkeeper.flush()

    async def _drop_old(self) -> None:
        now = self.clock.now()
        self.presence.drop_old(now)
        await self.replica.drop_old_receipts(now)
