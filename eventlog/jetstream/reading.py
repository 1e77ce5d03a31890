"""Reading the log once, from its start to a fixed end, while others may go on writing."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable
from typing import TypeVar

from eventlog.errors import Unavailable
from eventlog.jetstream.stream import Stream, StreamMessage
from eventlog.jetstream.subscription import subscribe

PATIENCE_SECONDS = 20  # Outlasts a leader election.
RETRY_PAUSE_SECONDS = 0.2
BATCH_ITEMS = 128
BATCH_BYTES = 1024 * 1024

T = TypeVar("T")


async def read_all(stream: Stream, *, through: int | None = None) -> AsyncGenerator[StreamMessage]:
    """Each commit up to the sequence `through`, or up to the last one that there is now."""
    sequence, stuck_since = 0, None
    while through is None or sequence < through:
        try:
            if through is None:
                through = await stream.end()
                continue
            async with contextlib.aclosing(subscribe(stream, after=sequence)) as messages:
                async for message in messages:
                    if message is None or message.sequence != sequence + 1:
                        break
                    sequence, stuck_since = message.sequence, None
                    yield message
                    if sequence == through:
                        return
            # The consumer lost a message or went quiet, so the leader is asked what comes next.
            following = await stream.first_after(sequence)
            if following is None:
                raise Unavailable(f"The log ends at commit {sequence}, and had {through} a moment ago.")
            sequence, stuck_since = following.sequence, None
            if sequence <= through:
                yield following
        except Unavailable:
            stuck_since = stuck_since or time.monotonic()
            if time.monotonic() - stuck_since > PATIENCE_SECONDS:
                raise
            await asyncio.sleep(RETRY_PAUSE_SECONDS)


async def read_workspace(stream: Stream, workspace: str) -> AsyncIterator[StreamMessage]:
    """One request for each commit: right for a small workspace in a large log."""
    await stream.require_quorum()
    sequence = 0
    while message := await stream.first_after(sequence, workspace):
        sequence = message.sequence
        yield message


async def batched(items: AsyncIterable[T], bytes_of: Callable[[T], int]) -> AsyncIterator[list[T]]:
    batch: list[T] = []
    size = 0
    async for item in items:
        batch.append(item)
        size += bytes_of(item)
        if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
