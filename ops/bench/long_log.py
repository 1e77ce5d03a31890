"""Long logs to replay. A real fleet works for a moment, and its events are then appended over and over.

Making each by a call would take ten times as long, and give the same log.
"""

import os
import time
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import nats
from msgspec.structs import replace

from eventlog.embedded import EmbeddedServer
from eventlog.events.tasks import TaskCreated
from eventlog.format.commits import (
    Entry,
    Head,
    decode_commit,
    decode_event,
    encode,
    encode_event,
    extend,
    new_commit,
)
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from ops.bench.coordination import fleet, working
from ops.bench.large_logs import repeated_memories
from ops.bench.processes import WORKSPACE, gateway
from ops.bench.setting import Setting, say

EVENTS = 1_000_000
EVENTS_PER_COMMIT = range(1, 20)
LONE_EVENTS = 50_000
REAL_CALLS = 12_800
FLEET = "fleet"


async def long_log(setting: Setting, events: int) -> Path:
    """A tenth of its events store memories, with their vectors. The rest are a fleet's claims and tasks."""
    return await setting.kept(
        f"events-{events}",
        lambda data: _lengthen(data, events, EVENTS_PER_COMMIT),
        on=await repeated_memories(setting, max(1, events // 10)),
    )


async def lone_events(setting: Setting) -> Path:
    """Each event in a commit of its own, as when agents seldom write at the same moment."""
    events = setting.scaled(LONE_EVENTS)
    return await setting.kept(f"lone-{events}", lambda data: _lengthen(data, events, range(1, 2)))


async def _lengthen(data: Path, events: int, commit_sizes: range) -> None:
    async with gateway(data) as server:
        await fleet([server], working, FLEET, calls=min(REAL_CALLS, max(events // 100, 100)))
    async with EmbeddedServer(data / "nats", progress=say) as log, await nats.connect(log.url) as client:
        stream = await Stream.open(client)
        head, sequence, real = await _read(stream)
        repeated, sizes = cycle(real), cycle(commit_sizes)
        while head.n < events:
            now, some = datetime.now(UTC), islice(repeated, min(next(sizes), events - head.n))
            stored = [
                encode_event(
                    entry.event,
                    replace(entry.stamp, n=n, at=now),
                    entry.envelope.request and replace(entry.envelope.request, id=os.urandom(8).hex()),
                )
                for n, entry in enumerate(some, head.n + 1)
            ]
            commit = encode(new_commit(stream.log_id, WORKSPACE, head, stored, []))
            sequence = await stream.append(WORKSPACE, commit, after=sequence, deadline=time.monotonic() + 60)
            head = extend(head, map(decode_event, stored))


async def _read(stream: Stream) -> tuple[Head, int, list[Entry]]:
    """Where the log ends, and the fleet's events that can happen again."""
    head, sequence, real = Head(), 0, []
    async for message in read_all(stream):
        entries = [decode_event(stored) for stored in decode_commit(message.data).events]
        head, sequence = extend(head, entries), message.sequence
        real += [
            entry
            for entry in entries
            if entry.envelope.by.startswith(FLEET) and not isinstance(entry.event, TaskCreated)
        ]
    return head, sequence, real
