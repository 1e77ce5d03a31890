"""Reading an inbox so that a cancelled caller loses no message.

The gateway marks messages as seen when it sends them. So the long wait only peeks, and can be dropped at any
moment. The read that marks them is short and always finishes. If its caller has been cancelled, its new items
go to the next caller who reads that inbox.
"""

import asyncio
import time
from datetime import datetime

from fleetlog.client.asynchronous.cleanups import Cleanups
from fleetlog.client.asynchronous.connection import Send
from fleetlog.connection import Json

READ_POLL_SECONDS = 0.02
MAY_BE_SEEN = "A cancelled get_inbox may have marked messages as seen."

Owner = tuple[str | None, str | None]  # The workspace and the agent.


class Inboxes:
    def __init__(self, send: Send, cleanups: Cleanups) -> None:
        self._send, self._cleanups = send, cleanups
        self._abandoned: dict[Owner, list[asyncio.Task[Json]]] = {}

    async def read(self, owner: Owner, arguments: Json) -> Json:
        wait_seconds = arguments.get("wait_seconds") or 0
        # What is no number of seconds goes as it is, for the gateway to judge.
        if arguments.get("peek") or not isinstance(wait_seconds, int | float) or wait_seconds < 0:
            return await self._send("get_inbox", arguments)
        deadline = time.monotonic() + wait_seconds
        while True:
            reply = await self._read_now(owner, arguments | {"wait_seconds": None})
            if _new_items(reply) or (seconds_left := deadline - time.monotonic()) <= 0:
                return reply
            peeked = await self._send("get_inbox", arguments | {"wait_seconds": seconds_left, "peek": True})
            if not _new_items(peeked):
                deadline = 0  # The wait is over, early if the gateway is stopping.

    async def _read_now(self, owner: Owner, arguments: Json) -> Json:
        while any(map(_is_running, self._abandoned.get(owner, ()))):  # Perhaps on another thread's loop.
            await asyncio.sleep(READ_POLL_SECONDS)
        sent = asyncio.Event()
        reading = asyncio.create_task(self._send("get_inbox", arguments, sent=sent))
        try:
            reply = await asyncio.shield(reading)
        except asyncio.CancelledError:
            if sent.is_set():
                self._abandoned.setdefault(owner, []).append(reading)
                await self._cleanups.run(reading, if_it_fails=MAY_BE_SEEN)
            else:
                reading.cancel()
            raise
        missed = self._take_missed(owner)
        items = {(item["id"], item["n"]): item for item in (*reply["items"], *missed)}
        return reply | {"items": sorted(items.values(), key=_in_order)} if missed else reply

    def _take_missed(self, owner: Owner) -> list[Json]:
        missed = []
        for reading in self._abandoned.pop(owner, ()):
            if _is_running(reading):
                self._abandoned.setdefault(owner, []).append(reading)
            elif reading.done() and not reading.cancelled() and not reading.exception():
                missed += _new_items(reading.result())
        return missed


def _new_items(reply: Json) -> list[Json]:
    return [item for item in reply["items"] if not item.get("seen")]


def _in_order(item: Json) -> tuple[datetime, int]:
    return datetime.fromisoformat(item["at"]), item["n"]


def _is_running(task: asyncio.Task[Json]) -> bool:
    return not task.done() and task.get_loop().is_running()
