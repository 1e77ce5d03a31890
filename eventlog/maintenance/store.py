"""A NATS server as whoever looks after the log sees it: its generations, and making and removing them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterable, AsyncIterator
from hashlib import sha256
from typing import Any, Self

from nats.aio.client import Client

from eventlog.errors import LogError, Unavailable
from eventlog.format.commits import decode_commit
from eventlog.jetstream import requests, turns
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.reading import batched, read_all
from eventlog.jetstream.requests import NoAnswer
from eventlog.jetstream.stream import INCOMPLETE, OPEN_SECONDS, Stream

CHANGE_SECONDS = 10
WRITE_SECONDS = 60
ROLL_CALL_SECONDS = 1
RETRY_PAUSE_SECONDS = 0.25


class Store:
    def __init__(self, client: Client) -> None:
        self.client = client

    @classmethod
    @contextlib.asynccontextmanager
    async def at(cls, address: NatsAddress) -> AsyncIterator[Self]:
        client = await connect(address)
        try:
            yield cls(client)
        finally:
            await client.close()

    @property
    def version(self) -> tuple[int, int, int]:
        version = self.client.connected_server_version
        return version.major, version.minor, version.patch

    async def has_gateways(self) -> bool:
        """Every gateway listens for the others' turns, and NATS says at once when nobody listens."""
        try:
            await requests.request(self.client, f"{turns.SUBJECT}._", b"", seconds=ROLL_CALL_SECONDS)
        except NoAnswer as error:
            return error.sent
        return True

    async def generations(self) -> list[Stream]:
        """Oldest first. Waits out a cluster's election."""
        deadline = time.monotonic() + OPEN_SECONDS
        while True:
            try:
                return await Stream.existing(self.client)
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(RETRY_PAUSE_SECONDS)

    async def log(self) -> Stream:
        """The generation that holds the whole log, even if an erase was cut off."""
        whole = [stream for stream in await self.generations() if not await self.is_incomplete(stream)]
        if not whole:
            raise LogError(
                "There is no log here. Give the --data or --nats that `serve` was given, "
                "or finish a `fleetlog restore` that was cut off by running it again."
            )
        return whole[-1]

    async def info(self, stream: Stream) -> dict[str, Any]:
        return await requests.api(self.client, f"STREAM.INFO.{stream.name}")

    async def is_incomplete(self, stream: Stream) -> bool:
        description: str = (await self.info(stream))["config"]["description"]
        return description.endswith(INCOMPLETE)

    async def fill(self, stream: Stream, commits: AsyncIterable[bytes]) -> None:
        """Write a new generation's commits, many at a time, then read them back to be sure of their order."""
        sent, stored = sha256(), sha256()
        async for batch in batched(commits, len):
            subjects = [stream.subject(decode_commit(commit).workspace) for commit in batch]
            writes = (
                requests.request(self.client, subject, commit, seconds=WRITE_SECONDS)
                for subject, commit in zip(subjects, batch, strict=True)
            )
            for outcome in await asyncio.gather(*writes, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
            sent.update(b"".join(batch))
        async for message in read_all(stream):
            stored.update(message.data)
        if stored.digest() != sent.digest():
            raise Unavailable("NATS does not hold what was just sent to it. Run the command again.")

    async def require_right_to_change(self, stream: Stream) -> None:
        await self._update(stream)

    async def mark_complete(self, stream: Stream) -> None:
        await self._update(stream, description=f"fleetlog {stream.log_id}")

    async def seal(self, stream: Stream) -> None:
        await self._update(stream, sealed=True)

    async def delete(self, stream: Stream) -> None:
        await self._change(f"STREAM.DELETE.{stream.name}")

    async def _update(self, stream: Stream, **changes: object) -> None:
        await self._change(f"STREAM.UPDATE.{stream.name}", (await self.info(stream))["config"] | changes)

    async def _change(self, path: str, body: object = None) -> None:
        try:
            await requests.api(self.client, path, body, seconds=CHANGE_SECONDS)
        except NoAnswer:
            # NATS meets a request that is not allowed with silence.
            raise Unavailable(
                "NATS did not answer a request to change the stream. Run the command again as a NATS user "
                "who may update and delete streams, which a gateway's user may not."
            ) from None
