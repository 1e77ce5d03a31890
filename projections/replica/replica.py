"""A gateway's copy of the log: every workspace's projections, loaded from the checkpoint and kept current."""

import asyncio
import contextlib
import gc
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import structlog

from eventlog.errors import Diverged, LogError, Unavailable, Unreadable
from eventlog.format.commits import Vector, decode_commit, read_after
from eventlog.jetstream.follower import Follower, Position
from eventlog.jetstream.stream import Stream, StreamMessage
from eventlog.supervision import Chores
from projections.checkpoint.copies import SetAside
from projections.checkpoint.file import Checkpoint, CheckpointError, NotUsable
from projections.checkpoint.rows import Database, scan, scan_together
from projections.checkpoint.schema import EventRow, HeadRow, VectorRow
from projections.folds.credit import credited
from projections.folds.receipts import KEPT_FOR, Receipt
from projections.folds.state import HELD
from projections.replica.heap import release_free_memory
from projections.replica.index_files import IndexFiles
from projections.replica.searchable import SEARCHABLE
from projections.replica.workspace import Workspace
from projections.search import CHUNKER

CHECKPOINT_FILE = "fleetlog.duckdb"
INDEX_FOLDER = "indexes"
FLUSH_SECONDS = 5
FLUSH_BYTES = 12 * 2**20
RESUBSCRIBE_PAUSE_SECONDS = 0.2
BULK_EVENTS = 5_000
UPKEEP_SECONDS = 0.5
PROGRESS_SECONDS = 1

log = structlog.get_logger()


class Replica:
    def __init__(self, stream: Stream, folder: Path, model: str, second_model: str | None = None) -> None:
        self.set_aside = SetAside.beside(folder)
        self.chores = Chores()
        self._file = folder / CHECKPOINT_FILE
        self.stream = stream
        self.model, self.second_model = model, second_model
        self.workspaces: dict[str, Workspace] = {}
        self.follower = Follower(stream, self, Position())
        identity = f"{stream.identity} {model} {second_model} {CHUNKER}"
        self.checkpoint = Checkpoint(self._file, identity, lambda: self.follower.position)
        self._index_files = IndexFiles(folder / INDEX_FOLDER, identity)
        self._is_loaded = False
        self._flushing: asyncio.Task[None] | None = None
        self._events_at_release = 0

    def workspace(self, name: str) -> Workspace:
        """An unknown name gives an empty workspace that is not kept."""
        return self.workspaces.get(name) or Workspace(name)

    async def start(self, now: datetime, progress: Callable[[str], None]) -> None:
        """Load the checkpoint, or rebuild it, and return once caught up with the log."""
        gc.disable()  # Records hold no cycles, and collecting would walk them over and over as they pile up.
        try:
            await self._resume(now, progress)
            self._is_loaded = True
            self._index_files.clear()
            self.chores.repeat(
                "follower", self.follower.follow, every=RESUBSCRIBE_PAUSE_SECONDS, at_once=True
            )
            await self._replay(progress)
            await asyncio.gather(self._flush_indexes(), self._settle_checkpoint())
        finally:
            gc.freeze()
            gc.enable()
        self.chores.repeat("upkeep", self._keep_up, every=UPKEEP_SECONDS)

    async def stop(self) -> None:
        await self.chores.stop()
        await self._flush()  # Even if the log has diverged: these rows may be all that is left of its end.
        with contextlib.suppress(CheckpointError):
            await self.checkpoint.close()
        if self.checkpoint.is_damaged:
            with contextlib.suppress(LogError, OSError):  # Then the next start meets the damage itself.
                await self.set_aside.take(self._file, self.stream)
        distrusted = self.checkpoint.is_damaged or self.checkpoint.is_abandoned or self.follower.failure
        for workspace in list(self.workspaces.values()):
            workspace.announce_move()
            if self._is_loaded and not distrusted:
                self._index_files.save(workspace)
        gc.unfreeze()

    @property
    def has_backlog(self) -> bool:
        return self.checkpoint.staged_bytes > FLUSH_BYTES

    def apply(self, message: StreamMessage) -> None:
        try:
            self._apply(message)
        except Exception as error:
            if self.checkpoint.is_damaged or not isinstance(error, LogError):
                self.checkpoint.abandon()  # Part of this commit is staged, and must not be written.
            raise

    def _apply(self, message: StreamMessage) -> None:
        commit = decode_commit(message.data)
        if commit.log_id != self.stream.log_id:
            raise Diverged("The stream now holds another log. It is being read anew.")
        workspace = self.workspace(name := commit.workspace)
        entries, head = read_after(workspace.head, commit)
        self.workspaces[name] = workspace
        state, checkpoint = workspace.state, self.checkpoint
        for stored in entries:
            entry = credited(state, stored)
            try:
                changes = state.apply_entry(entry)
            except (KeyError, AssertionError) as error:
                checkpoint.is_damaged = True  # The fault may be in the records that were loaded from it.
                raise Unreadable(
                    f"Event {entry.envelope.n} of {name!r} does not fit: run `fleetlog verify`."
                ) from error
            checkpoint.append(name, EventRow.of(entry))
            for record, replaced in changes:
                kind = type(record)
                if kind in state.tables:
                    checkpoint.upsert(name, record, replaces=replaced is not None)
                else:
                    checkpoint.append(name, record)
                if kind in SEARCHABLE:
                    workspace.reindex(record, replaced)
        for vector in commit.vectors:
            is_ours = vector.model in (self.model, self.second_model) and vector.chunker == CHUNKER
            if is_ours and self._attach(workspace, vector):
                checkpoint.upsert(name, VectorRow.of(vector), replaces=True)
        workspace.head, workspace.sequence = head, message.sequence
        checkpoint.upsert(name, workspace.head_row(), replaces=True)
        workspace.announce_move()

    def _attach(self, workspace: Workspace, vector: Vector | VectorRow) -> bool:
        return workspace.attach(vector.id, vector.digest, vector.data, is_second=vector.model != self.model)

    def holds(self, workspace: Workspace, vector: Vector | VectorRow) -> bool:
        """Whether the record has that model's vector of that very text."""
        return workspace.has_vector(vector.id, vector.digest, is_second=vector.model != self.model)

    async def rest(self) -> None:
        while self.has_backlog and self._flushing and not self._flushing.done():
            await asyncio.wait([self._flushing])
        if self.has_backlog:
            self._flushing = asyncio.create_task(self._flush())
        await asyncio.sleep(0)

    async def _resume(self, now: datetime, progress: Callable[[str], None]) -> None:
        try:
            position = await self.checkpoint.open()
            self.follower = Follower(self.stream, self, position)
            await self._check_patiently()
            await self.checkpoint.read(lambda database: self._load(database, now))
        except (NotUsable, Diverged) as error:
            progress(f"Rebuilding the projections from the log. {error}")
            with contextlib.suppress(CheckpointError):
                await self.checkpoint.close()
            await self.set_aside.take(self._file, self.stream)
            self.workspaces.clear()
            self.follower = Follower(self.stream, self, await self.checkpoint.open())

    async def _check_patiently(self) -> None:
        while self.follower.in_doubt:
            try:
                await self.follower.check()
            except Unavailable:
                await asyncio.sleep(UPKEEP_SECONDS)

    def _load(self, database: Database, now: datetime) -> None:
        self.workspaces.clear()
        for name, head in scan(database, HeadRow):
            self.workspaces[name] = Workspace(name)
            self.workspaces[name].resume_at(head)
        for kind in HELD:
            recent = ('WHERE "at" >= ?', [(now - KEPT_FOR).replace(tzinfo=None)])
            for name, records in scan_together(database, kind, *(recent if kind is Receipt else ())):
                self.workspaces[name].state.tables[kind].load(records)
        unsaved = []
        for name, workspace in self.workspaces.items():
            if not ((saved := self._index_files.read(workspace)) and workspace.restore_search(saved)):
                unsaved.append(name)
                for record in workspace.searchable():
                    workspace.reindex(record)
        for name, vector in scan(database, VectorRow, "WHERE list_contains(?, workspace)", [unsaved]):
            self._attach(self.workspaces[name], vector)

    async def _replay(self, progress: Callable[[str], None]) -> None:
        target, first, said_at = None, self.follower.sequence, time.monotonic()
        while not self.follower.failure and (target is None or self.follower.sequence < target):
            if target is None:
                with contextlib.suppress(Unavailable):
                    target = last.sequence if (last := await self.stream.last()) else 0
            await asyncio.sleep(0.02)
            if target and time.monotonic() - said_at > PROGRESS_SECONDS:
                said_at = time.monotonic()
                progress(
                    f"Replaying the log: {self.follower.sequence - first:,} of {target - first:,} commits"
                )
        self.follower.caught_up_at = time.monotonic()

    async def _settle_checkpoint(self) -> None:
        await self._flush()
        with contextlib.suppress(CheckpointError):
            if not self.checkpoint.is_damaged:
                await self.checkpoint.drop_cache()

    async def _keep_up(self) -> None:
        checkpoint = self.checkpoint
        await self._flush_indexes()
        is_due = checkpoint.staged_bytes and time.monotonic() - checkpoint.flushed_at > FLUSH_SECONDS
        if is_due or checkpoint.write_failure:
            await self._flush()
        events = sum(workspace.head.n for workspace in self.workspaces.values())
        if events - self._events_at_release > BULK_EVENTS and not checkpoint.staged_bytes:
            self._events_at_release = events
            await asyncio.to_thread(release_free_memory)

    async def _flush_indexes(self) -> None:
        for workspace in list(self.workspaces.values()):
            if workspace.index.pending:
                await asyncio.to_thread(workspace.index.flush)

    async def _flush(self) -> None:
        checkpoint, was_failing = self.checkpoint, self.checkpoint.write_failure
        if checkpoint.is_damaged:
            checkpoint.abandon()
        try:
            await checkpoint.flush()
        except CheckpointError as error:
            if not (was_failing or checkpoint.is_abandoned):
                log.error("checkpoint_not_written", error=str(error))
