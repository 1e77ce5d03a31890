"""Filling an empty NATS server with a log. Until the last step, no gateway will open it."""

from collections.abc import AsyncIterable

from eventlog.errors import LogError
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.store import Store


async def restore(store: Store, log_id: str, commits: AsyncIterable[bytes], *, replicas: int) -> None:
    leftovers = await store.generations()
    for stream in leftovers:
        if not await store.is_incomplete(stream) and await stream.last():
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
