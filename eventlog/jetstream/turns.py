"""Fairness between gateways that write one workspace.

Plain retry starves a gateway that is a few milliseconds slower than another. So one that keeps losing
says so, and the others hold back until it has written, or for 50 ms.
"""

import asyncio
import contextlib
import os
import time

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from eventlog.format.names import subject_token

SUBJECT = "fleetlog-waiting"
HOLD_BACK_SECONDS = 0.05


class Turns:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._me = os.urandom(6).hex()
        self._waiting: dict[str, tuple[float, asyncio.Event]] = {}

    async def listen(self) -> None:
        await self._client.subscribe(f"{SUBJECT}.>", cb=self._hear)

    async def ask(self, workspace: str) -> None:
        await self._say(workspace, "waiting")

    async def thank(self, workspace: str) -> None:
        await self._say(workspace, "done")

    async def give_way(self, workspace: str) -> bool:
        """Wait if another gateway has asked for this workspace, and say whether one had."""
        if not self._waiting or not (waiting := self._waiting.get(subject_token(workspace))):
            return False
        until, done = waiting
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), until - time.monotonic())
        if self._waiting.get(subject_token(workspace)) is waiting:
            del self._waiting[subject_token(workspace)]
        return True

    async def _say(self, workspace: str, word: str) -> None:
        with contextlib.suppress(nats.errors.Error):  # Only a hint: losing it costs time, never safety.
            await self._client.publish(f"{SUBJECT}.{subject_token(workspace)}", f"{word} {self._me}".encode())

    async def _hear(self, message: Msg) -> None:
        word, _, gateway = message.data.decode(errors="replace").partition(" ")
        if gateway == self._me:
            return
        workspace = message.subject.removeprefix(f"{SUBJECT}.")
        if word == "waiting":
            _, done = self._waiting.get(workspace) or (0, asyncio.Event())
            self._waiting[workspace] = (time.monotonic() + HOLD_BACK_SECONDS, done)
        elif waiting := self._waiting.pop(workspace, None):
            waiting[1].set()
