"""Writing a log straight into a data folder: quicker than calls, and free to choose each stamp."""

import asyncio
from datetime import UTC, datetime

from eventlog.embedded import EmbeddedServer
from eventlog.format.commits import Head, Stamp, decode_event, encode, encode_event, extend, new_commit
from eventlog.jetstream.connection import NatsAddress
from eventlog.maintenance.restore import restore
from eventlog.maintenance.store import Store

LOG_ID = "0123456789abcdef"


def write_log(data, commits, *, at=None):
    """Each commit is a list of events, for the workspace `shop`."""

    async def encoded():
        head, now = Head(), at or datetime.now(UTC)
        for events in commits:
            stored = [encode_event(event, Stamp(n, now, "ana")) for n, event in enumerate(events, head.n + 1)]
            yield encode(new_commit(LOG_ID, "shop", head, stored, []))
            head = extend(head, map(decode_event, stored))

    async def write():
        async with (
            EmbeddedServer(data / "nats", progress=print) as server,
            Store.at(NatsAddress(server.url)) as store,
        ):
            await restore(store, LOG_ID, encoded(), replicas=1)

    asyncio.run(write())
    return data
