"""The running gateway: its parts, wired together and kept in step with the log."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import structlog

from eventlog.errors import Diverged, LogError
from eventlog.format.names import GLOBAL, SYSTEM
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.stream import Stream
from eventlog.jetstream.turns import Turns
from mcp_gateway.core.access import RateLimit
from mcp_gateway.core.draft import Draft
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.bookkeeper import Bookkeeper
from mcp_gateway.runtime.semantics import Semantics
from mcp_gateway.runtime.writer import Job, Writer
from projections.folds.state import State
from projections.replica.replica import Replica
from projections.replica.workspace import Workspace

TICK_SECONDS = 0.25
BOOKKEEPING_SECONDS = 2
LOG_CHECK_SECONDS = 2
CLOCK_SECONDS = 60
RECEIPTS_SECONDS = 3600
CATCH_UP_SECONDS = 2.5
UNHEALTHY_AFTER_SECONDS = 5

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
    # By workspace: the checkouts in which the console may run the project brain.
    repositories: Mapping[str, Path] = field(default_factory=dict)


class Expiry(Protocol):
    """The features' rules for what the passing of time does."""

    def is_due(self, state: State, now: datetime) -> bool: ...

    def expire(self, draft: Draft) -> bool: ...


class Gateway:
    replica: Replica
    writer: Writer
    bookkeeper: Bookkeeper
    clock: Clock

    def __init__(
        self, address: NatsAddress, options: GatewayOptions, expiry: Expiry, progress: Callable[[str], None]
    ) -> None:
        self.address = address
        self.options = options
        self.url = options.url
        self.semantics = Semantics(options.model, options.reranker)
        self.rate_limit = RateLimit(options.calls_per_second)
        self.is_open = False
        self.is_draining = False
        self._expiry = expiry
        self._progress = progress
        self._cleanup = contextlib.AsyncExitStack()
        self._log_tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> "Gateway":
        async with contextlib.AsyncExitStack() as cleanup:
            cleanup.callback(self.semantics.close)
            loading = asyncio.create_task(self.semantics.load(self._progress))
            cleanup.callback(loading.cancel)
            self._client = await connect(self.address)
            cleanup.push_async_callback(self._client.close)
            self._turns = Turns(self._client)
            await self._turns.listen()
            cleanup.push_async_callback(self._close_log)
            await self._open_log(before_serving=loading)
            cleanup.callback(asyncio.create_task(self._supervise()).cancel)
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

    def trouble(self) -> str | None:
        """Why `/healthz` fails, if it does."""
        if self.is_draining:
            return "The gateway is stopping."
        if not self.is_open:
            return "The gateway is reading the log."
        if failure := self.replica.follower.failure:
            return str(failure)
        if not self._client.is_connected or self.lag_seconds > UNHEALTHY_AFTER_SECONDS:
            return f"The log cannot be reached at {self.address}."
        return None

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
        if self._expiry.is_due(workspace.state, self.clock.now()):
            await asyncio.wait([self.writer.submit(workspace.name, Job(), patience=1)], timeout=1)

    async def _open_log(self, before_serving: asyncio.Task[None] | None = None) -> None:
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
        self.replica = replica = Replica(stream, self.options.projections, model=self.semantics.model)
        self.writer = Writer(replica, self.clock, self._turns, expire=self._expiry.expire)
        self.bookkeeper = Bookkeeper(self.writer)
        await replica.start(self.clock.now(), self._progress)
        for name in (GLOBAL, SYSTEM):
            replica.workspaces.setdefault(name, Workspace(name))
        if before_serving:
            await before_serving
        chores = (
            self.semantics.backfill(replica, self.writer),
            _every(TICK_SECONDS, self._expire_everywhere),
            _every(BOOKKEEPING_SECONDS, self._flush_bookkeeping),
            _every(CLOCK_SECONDS, self.clock.synchronise),
            _every(RECEIPTS_SECONDS, self._drop_receipts),
        )
        self._log_tasks = [asyncio.create_task(chore) for chore in chores]
        self.is_open = True

    async def _close_log(self) -> None:
        self.is_open = False
        for task in self._log_tasks:
            task.cancel()
        if hasattr(self, "replica"):
            self.bookkeeper.flush()
            await self.writer.stop(patience=2)
            await self.replica.stop()

    async def _supervise(self) -> None:
        """Read the log anew when the projections turn out damaged, or to be of a log that is gone."""
        for tick in itertools.count():
            await asyncio.sleep(TICK_SECONDS)
            try:
                cause = await self._cause_to_rebuild(
                    look_closely=tick % (LOG_CHECK_SECONDS / TICK_SECONDS) == 0
                )
                if cause or not self.is_open:
                    log.error("rebuilding_projections", cause=cause)
                    metrics.REBUILDS.inc()
                    await self._close_log()
                    await self._open_log()
            except LogError:
                continue
            except Exception:
                log.exception("rebuild_failed")
                await asyncio.sleep(LOG_CHECK_SECONDS)

    async def _cause_to_rebuild(self, *, look_closely: bool) -> str | None:
        follower = self.replica.follower
        if follower.failure:
            return str(follower.failure) if isinstance(follower.failure, Diverged) else None
        if self.replica.checkpoint.is_damaged:
            return "The DuckDB file is damaged."
        if not look_closely:
            return None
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

    async def _expire_everywhere(self) -> None:
        for workspace in list(self.replica.workspaces.values()):
            await self.expire(workspace)

    async def _flush_bookkeeping(self) -> None:
        self.bookkeeper.flush()

    async def _drop_receipts(self) -> None:
        now = self.clock.now()
        for workspace in self.replica.workspaces.values():
            workspace.state.receipts.drop_expired(now)


async def _every(seconds: float, chore: Callable[[], Coroutine[Any, Any, None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        with contextlib.suppress(LogError):  # The next round tries again.
            await chore()
