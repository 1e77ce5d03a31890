"""Reading an inbox so that a cancelled caller loses no message.

The gateway marks messages as seen when it sends them. So the long wait only peeks, and can be dropped at any
moment. If the short read that marks them gets no reply, the next caller repeats it, and the gateway gives
its items as new again.
"""

import asyncio
import time
from datetime import datetime

from fleetlog.client.asynchronous.connection import NO_WAIT, Send
from fleetlog.connection.call import Json, is_passing, new_items, wait_seconds_in, with_request_id
from fleetlog.errors import Refused

Owner = tuple[str | None, str | None]  # The workspace and the agent.


class Inboxes:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._unanswered: dict[Owner, list[Json]] = {}  # The arguments of reads that got no reply.

    async def read(self, owner: Owner, arguments: Json) -> Json:
        if arguments.get("peek"):
            return await self._send("get_inbox", arguments)
        wait_ends = time.monotonic() + wait_seconds_in(arguments)
        while True:
            reply = await self._read_now(owner, with_request_id(arguments))
            if new_items(reply) or time.monotonic() >= wait_ends:
                return reply
            await self._send("get_inbox", arguments | {"peek": True}, wait_ends=wait_ends)

    async def _read_now(self, owner: Owner, arguments: Json) -> Json:
        unanswered, sent = self._unanswered.pop(owner, []), asyncio.Event()
        try:
            missed = [item for earlier in unanswered for item in await self._repeat(earlier)]
            reply = await self._send("get_inbox", arguments, sent=sent, wait_ends=NO_WAIT)
        except BaseException as error:
            if sent.is_set() and not isinstance(error, Refused):
                unanswered.append(arguments)
            self._unanswered.setdefault(owner, []).extend(unanswered)
            raise
        items = {(item["id"], item["n"]): item for item in (*reply["items"], *missed)}
        return reply | {"items": sorted(items.values(), key=_in_order)} if missed else reply

    async def _repeat(self, arguments: Json) -> list[Json]:
        try:
            return new_items(await self._send("get_inbox", arguments, wait_ends=NO_WAIT))
        except Refused as refusal:
            if is_passing(refusal):
                raise
            return []  # The first try was refused too, so it marked nothing.


def _in_order(item: Json) -> tuple[datetime, int]:
    return datetime.fromisoformat(item["at"]), item["n"]
