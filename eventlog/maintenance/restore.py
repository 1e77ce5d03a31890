"""Filling an empty NATS server with a log. Until the last step, no gateway will open it."""

import contextlib
from collections.abc import AsyncIterable

from eventlog.errors import LogError
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.outline import is_blank
from eventlog.maintenance.store import Store


async def restore(store: Store, log_id: str, commits: AsyncIterable[bytes], *, replicas: int) -> None:
    leftovers = await store.generations()
    for stream in leftovers:
        if not await store.is_incomplete(stream) and await _holds_events(stream):
            raise LogError(
                "There is a log here already, and it is not empty. Nothing was changed. "
                "Restore into a new --data folder, or onto a NATS server without one."
            )
    for stream in leftovers:
        await store.delete(stream)
    # A new stream name, so that a writer who still knows the deleted stream cannot append to this one.
    generation = leftovers[-1].generation + 1 if leftovers else 1
    stream = await Stream.create(
        store.client, replicas=replicas, generation=generation, log_id=log_id, incomplete=True
    )
    await store.fill(stream, commits)
    await store.mark_complete(stream)


async def _holds_events(stream: Stream) -> bool:
    """Placeholders do not count: a gateway writes them as soon as it finds its store gone."""
    async with contextlib.aclosing(read_all(stream)) as messages:
        async for message in messages:
            if not is_blank(message.data):
                return True
    return False
