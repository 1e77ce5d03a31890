"""Handing every commit to a reader exactly once and in order, however it arrives."""

import asyncio
import contextlib
import time
from hashlib import sha256
from typing import Protocol

import structlog
from msgspec import Struct

from eventlog.errors import Diverged, LogError, ReaderFailed, Unavailable
from eventlog.jetstream.stream import CHANGING_LEADER, Stream, StreamMessage
from eventlog.jetstream.subscription import subscribe

COMMITS_BETWEEN_RESTS = 64

log = structlog.get_logger()


class Position(Struct, frozen=True):
    """The last message read. A restored store reuses sequences, so a digest of the message goes with it."""

    sequence: int = 0
    digest: str = ""


class Reader(Protocol):
    @property
    def has_backlog(self) -> bool: ...

    def apply(self, message: StreamMessage) -> None: ...

    async def rest(self) -> None:
        """Let other tasks run, and wait while the reader has a backlog of its own work."""


class Follower:
    """Commits come from a consumer, from the gateway's own appends, and from direct reads when in doubt."""

    def __init__(self, stream: Stream, reader: Reader, position: Position) -> None:
        self._stream = stream
        self._reader = reader
        self._start = position
        self._last: StreamMessage | None = None
        self._checked_reconnects = -1
        self._probing = asyncio.Lock()
        self._next_probe: asyncio.Task[None] | None = None
        self.sequence = position.sequence
        self.caught_up_at = 0.0  # On the monotonic clock.
        self.failure: LogError | None = None  # Once set, nothing more is read.

    @property
    def position(self) -> Position:
        return _position_of(self._last) if self._last else self._start

    @property
    def in_doubt(self) -> bool:
        """After a reconnect, the server may have another store than before."""
        return self._checked_reconnects != self._stream.client.stats["reconnects"]

    async def follow(self) -> None:
        """Follow for as long as one consumer lasts. Call it again when it returns or raises."""
        if not self.failure:
            await self.check()
            await self._follow_consumer()

    async def catch_up(self) -> None:
        """Return once everything that was in the log at this call has been applied."""
        if self._next_probe is None:
            self._next_probe = asyncio.create_task(self._probe())
            self._next_probe.add_done_callback(lambda probe: probe.cancelled() or probe.exception())
        await asyncio.shield(self._next_probe)

    async def reach(self, message: StreamMessage) -> None:
        """Apply a message that is known to be in the log, after any that come before it."""
        await self._fetch_through(message.sequence - 1)
        await self._apply(message)

    async def confirm(self) -> None:
        """Return once the server that is connected now is known to hold the log that was read."""
        while self.failure or self.in_doubt:
            if self.failure:
                raise self.failure
            await self.check()

    async def check(self) -> None:
        """Make sure that the log still holds the last message that was read from it."""
        reconnects, position = self._stream.client.stats["reconnects"], self.position
        # While a cluster has two leaders either may answer, so one wrong answer proves nothing.
        for pause_seconds in (0.5, 1, 0):
            found = await self._stream.first_after(position.sequence - 1) if position.sequence else None
            if (_position_of(found) if found else Position()) == position:
                self._checked_reconnects = reconnects
                return
            self._checked_reconnects = -1
            await self._stream.require_quorum()
            await asyncio.sleep(pause_seconds)
        self.failure = Diverged(
            "The log no longer holds what this gateway read from it. It is being read anew."
        )
        raise self.failure

    async def _follow_consumer(self) -> None:
        async with contextlib.aclosing(subscribe(self._stream, after=self.sequence)) as messages:
            async for message in messages:
                if self.in_doubt or self.failure:
                    return
                if message is None:
                    await self.catch_up()  # If the last messages were lost, no later one shows a gap.
                    continue
                if message.sequence > self.sequence + 1:
                    await self._fetch_through(self.sequence + 1)
                    return
                await self._apply(message)
                if message.sequence % COMMITS_BETWEEN_RESTS == 0:
                    await self._reader.rest()

    async def _probe(self) -> None:
        # Callers share a probe, but only one that starts after they asked.
        async with self._probing:
            self._next_probe = None
            await self.confirm()
            started = time.monotonic()
            if await self._may_be_behind() and (last := await self._stream.last(after=self.sequence)):
                await self.reach(last)
            self.caught_up_at = started

    async def _may_be_behind(self) -> bool:
        """A single server can be asked for the next commit, and believed if it has none."""
        if self._stream.replicas > 1:
            return True
        if newer := await self._stream.first_after(self.sequence):
            await self._apply(newer)
        return newer is not None

    async def _fetch_through(self, sequence: int) -> None:
        while self.sequence < sequence:
            message = await self._stream.first_after(self.sequence)
            if message is None:
                raise Unavailable(CHANGING_LEADER)
            await self._apply(message)

    async def _apply(self, message: StreamMessage) -> None:
        if self.failure:
            raise self.failure
        if message.sequence <= self.sequence:
            return
        if self.in_doubt:  # It was asked of one store, and may have come from another.
            raise Unavailable("The connection to NATS was just made anew. Try again shortly.")
        try:
            self._reader.apply(message)
        except LogError as error:
            self.failure = error
            raise
        except Exception as error:
            log.exception("commit_not_applied", sequence=message.sequence)
            self.failure = ReaderFailed(
                f"The gateway met a fault of its own at commit {message.sequence} ({type(error).__name__}), "
                "which its log has. It keeps trying."
            )
            raise self.failure from error
        self._last, self.sequence = message, message.sequence
        if self._reader.has_backlog:
            await self._reader.rest()


def _position_of(message: StreamMessage) -> Position:
    return Position(message.sequence, sha256(message.data).hexdigest())
