"""Hints between gateways that are not worth a place in the log. Any of them may be lost."""

import contextlib
from collections.abc import Callable

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from eventlog.jetstream import turns

# Under the subject of turns, which every cluster's permissions allow. No workspace has this name.
SUBJECT = f"{turns.SUBJECT}._gossip"


class Gossip:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def listen(self, hear: Callable[[bytes], None]) -> None:
        async def receive(message: Msg) -> None:
            hear(message.data)

        await self._client.subscribe(SUBJECT, cb=receive)

    async def say(self, hint: bytes) -> None:
        with contextlib.suppress(nats.errors.Error):
            await self._client.publish(SUBJECT, hint)
