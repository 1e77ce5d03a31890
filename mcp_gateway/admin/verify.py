"""Verifying a log and its projections, through a gateway or without one, and verifying a backup."""

import asyncio
import contextlib
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from eventlog.errors import LogError
from eventlog.format.chain import Chain, Damaged, LogHead
from eventlog.jetstream.follower import Position
from eventlog.jetstream.reading import batched, read_all
from eventlog.jetstream.stream import Stream, StreamMessage
from eventlog.maintenance.backup import Backup
from mcp_gateway.admin.location import AdminError, LogLocation, Say, is_in_use, reach
from mcp_gateway.admin.losses import shortfall_of
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.checkpoint.comparison import FrozenProjections, Replay, open_checkpoint
from projections.checkpoint.errors import CheckpointError
from projections.replica.replica import CHECKPOINT_FILE

REBUILD = "The log is sound. Stop the gateway and delete its `projections` folder, and it will be rebuilt."
RESTORE = "Restore a backup that verifies."

_one_at_a_time = asyncio.Lock()  # Each replay holds a second copy of the state.


class VerifyLog(Arguments, frozen=True, kw_only=True):
    """Check every workspace's chain, and that this gateway's projections equal a fresh replay."""

    head: (
        Annotated[str, Meta(max_length=100, extra={"clean": lambda text: str(LogHead.parse(text))})] | None
    ) = None


class Verification(Result, frozen=True):
    ok: bool
    problems: list[str]
    commits: int
    events: int
    workspaces: dict[str, int]  # Each workspace's count of events.
    erased: dict[str, list[str]]
    head: str | None  # None unless the log is sound.
    compared: tuple[str, ...] = ()  # The projections that were held against a replay.
    remark: str | None = None


class Audit:
    """One pass over a log. The work is done off the event loop, so that a gateway goes on answering."""

    def __init__(self, stream: Stream, kept: LogHead | None, frozen: FrozenProjections | None) -> None:
        self._stream = stream
        self._frozen = frozen
        self._chain = Chain(stream.log_id, kept)
        self._replay = Replay()
        self._differences = ["The projections hold commits that the log does not."] if frozen else []

    async def run(self, remark: str | None = None) -> Verification:
        try:
            await asyncio.to_thread(self._compare_at, Position())
            async with contextlib.aclosing(read_all(self._stream)) as messages:
                async for batch in batched(messages, lambda message: len(message.data)):
                    await asyncio.to_thread(self._take, batch)
            self._chain.finish()
        except Damaged as error:
            return _verdict(self._chain, [str(error)], remark=RESTORE)
        if not self._frozen:
            return _verdict(self._chain, [], remark=remark)
        compared = ("duckdb",) if self._frozen.memory is None else ("memory", "duckdb")
        return _verdict(self._chain, self._differences, compared, REBUILD if self._differences else None)

    def _take(self, batch: list[StreamMessage]) -> None:
        for message in batch:
            self._replay.apply(message.sequence, self._chain.take(message.data))
            if self._frozen and message.sequence == self._frozen.position.sequence:
                self._compare_at(Position(message.sequence, sha256(message.data).hexdigest()))

    def _compare_at(self, position: Position) -> None:
        if self._frozen and position == self._frozen.position:
            self._differences = self._replay.differences(self._frozen)


async def verify_log(call: Call, command: VerifyLog) -> Verification:
    async with _one_at_a_time:
        replica, kept = call.gateway.replica, kept_head(command.head)
        await call.gateway.losses.scrub(gently=False)
        if problems := call.gateway.losses.problems():
            return await _incomplete(replica.stream, problems)
        if replica.follower.failure:
            return await Audit(replica.stream, kept, None).run("The gateway has stopped reading: restart it.")
        with contextlib.closing(await FrozenProjections.of_replica(replica)) as frozen:
            return await Audit(replica.stream, kept, frozen).run()


async def verify_location(location: LogLocation, head: str | None, progress: Say) -> Verification:
    kept, folder = kept_head(head), location.folder
    is_serving = folder is not None and is_in_use(folder)
    async with reach(location, progress) as store:
        stream = await store.log()
        if problems := (await shortfall_of(location, stream)).problems:
            return await _incomplete(stream, problems)
        alone = Audit(stream, kept, None)
        if is_serving:
            return await alone.run("A gateway has the projections open. To compare them too, use --url.")
        if not folder or not (path := folder.projections / CHECKPOINT_FILE).exists():
            return await alone.run("There are no projections here to compare.")
        try:
            checkpoint = await open_checkpoint(path, stream)
        except CheckpointError as error:
            verdict = await alone.run()
            unreadable = [f"The projections cannot be read ({error})."]
            return replace(verdict, ok=False, problems=unreadable, remark=REBUILD) if verdict.ok else verdict
        if not checkpoint:
            return await alone.run("The projections are of another log or release, and will be rebuilt.")
        try:
            with contextlib.closing(await FrozenProjections.of_checkpoint(checkpoint)) as frozen:
                return await Audit(stream, kept, frozen).run()
        finally:
            await checkpoint.close()


async def _incomplete(stream: Stream, problems: list[str]) -> Verification:
    return replace(await Audit(stream, None, None).run(), ok=False, problems=problems, head=None, remark=None)


def verify_file(path: Path, head: str | None = None) -> Verification:
    chain, kept = Chain(""), kept_head(head)
    try:
        with path.open("rb") as file:
            backup = Backup(file)
            chain = Chain(backup.heading.log_id, kept)
            for commit in backup:
                chain.take(commit)
        chain.finish()
    except LogError as error:
        return _verdict(chain, [str(error)])
    except OSError as error:
        raise AdminError(f"Cannot read {path} ({error.strerror}). Give a file that `backup` wrote.") from None
    return _verdict(chain, [])


def kept_head(text: str | None) -> LogHead | None:
    try:
        return None if text is None else LogHead.parse(text)
    except ValueError as error:
        raise AdminError(f"--head {error}.") from None


def _verdict(
    chain: Chain, problems: list[str], compared: tuple[str, ...] = (), remark: str | None = None
) -> Verification:
    return Verification(
        ok=not problems,
        problems=problems,
        commits=chain.commits,
        events=chain.events,
        workspaces={name: head.n for name, head in sorted(chain.heads.items())},
        erased={name: sorted(ids) for name, ids in sorted(chain.erased.items())},
        head=str(chain.head) if compared or not problems else None,
        compared=compared,
        remark=remark,
    )


OPERATIONS = [Operation("verify_log", VerifyLog, Verification, verify_log, scope="admin", whole_gateway=True)]
