"""A NATS server as whoever looks after the log sees it: its generations, and making and removing them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterable, AsyncIterator
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from nats.aio.client import Client

from eventlog.embedded.server import stored_generations
from eventlog.errors import LogError, Unavailable
from eventlog.format.chain import Chain
from eventlog.format.commits import decode_commit
from eventlog.jetstream import requests, turns
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.reading import batched, read_all
from eventlog.jetstream.requests import NoAnswer
from eventlog.jetstream.stream import DESCRIPTION_LOST, INCOMPLETE, OPEN_SECONDS, Stream
from eventlog.shortages import require_room

CHANGE_SECONDS = 10
WRITE_SECONDS = 60
ROLL_CALL_SECONDS = 1
RETRY_PAUSE_SECONDS = 0.25


class Store:
    def __init__(self, client: Client, folder: Path | None = None) -> None:
        """`folder` is the server's own, if it is the embedded one."""
        self.client = client
        self._folder = folder

    @classmethod
    @contextlib.asynccontextmanager
    async def at(cls, address: NatsAddress, folder: Path | None = None) -> AsyncIterator[Self]:
        client = await connect(address)
        try:
            yield cls(client, folder)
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

    async def require_description(self) -> None:
        """Without this, a stream that NATS cannot open would pass for no log at all."""
        streams = await self.generations()
        is_hidden = not streams and self._folder and stored_generations(self._folder)
        if is_hidden or (streams and await streams[0].stored_log_id() != streams[0].log_id):
            raise LogError(DESCRIPTION_LOST)

    async def mend_description(self) -> bool:
        """Describe the stream anew if NATS has lost that, and say whether it had."""
        streams = await self.generations()
        hidden = stored_generations(self._folder) if self._folder and not streams else []
        if hidden:  # NATS takes up the commits that it finds in a new stream's folder.
            streams = [await Stream.create(self.client, replicas=1, generation=hidden[-1])]
        if not streams or (log_id := await streams[0].stored_log_id()) == streams[0].log_id:
            return bool(hidden)
        await self._update(streams[0], description=f"fleetlog {log_id}")
        return True

    async def info(self, stream: Stream) -> dict[str, Any]:
        return await requests.api(self.client, f"STREAM.INFO.{stream.name}")

    async def is_incomplete(self, stream: Stream) -> bool:
        description: str = (await self.info(stream))["config"]["description"]
        return description.endswith(INCOMPLETE)

    async def fill(self, stream: Stream, commits: AsyncIterable[bytes]) -> None:
        """Write a new generation's commits, many at a time, then read them back to be sure of their order."""
        sent, stored = sha256(), sha256()
        async for batch in batched(commits, len):
            if self._folder:
                require_room(self._folder, sum(map(len, batch)))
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

    async def supersede(self, old: Stream, commits: AsyncIterable[bytes], *, through: int) -> None:
        """Replace `old`, which must end at the sequence `through`, by a next generation of these commits.

        The copy is marked incomplete while it is filled. Then the old stream is sealed, the copy is marked
        complete, and the old stream is deleted. At each moment one of the two holds everything.
        """
        await self.require_right_to_change(old)
        new = await Stream.create(
            self.client,
            replicas=old.replicas,
            generation=old.generation + 1,
            log_id=old.log_id,
            incomplete=True,
        )
        try:
            await self.fill(new, _checked(old.log_id, commits))
            await _require_end_at(old, through)
        except LogError:
            # A seal cannot be lifted, so it waits until the copy is known to fit. The log is still as it was.
            with contextlib.suppress(LogError):
                await self.delete(new)
            raise
        await self.seal(old)
        await _require_end_at(old, through)
        await self.mark_complete(new)
        await self.delete(old)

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


async def _checked(log_id: str, commits: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    chain = Chain(log_id)
    async for commit in commits:
        chain.take(commit)
        yield commit
    chain.finish()


async def _require_end_at(stream: Stream, sequence: int) -> None:
    # Asked both ways, since the stream is about to be deleted and a damaged store may hide its last commit.
    if await stream.last(after=sequence) or await stream.first_after(sequence):
        raise LogError("A gateway wrote to the log meanwhile. Stop every gateway, and run the command again.")
