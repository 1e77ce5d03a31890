"""A gateway's copy of the log. Every commit is folded into the checkpoint, whether its workspace is loaded or
not, so any gateway can take over any workspace."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection
from datetime import datetime
from heapq import nlargest
from pathlib import Path

import structlog
from sortedcontainers import SortedDict

from eventlog.errors import Diverged, LogError, Unavailable, Unreadable
from eventlog.format.commits import decode_commit, read_after
from eventlog.jetstream.follower import Follower, Position
from eventlog.jetstream.stream import Stream, StreamMessage
from eventlog.supervision import Chores
from projections.checkpoint.copies import SetAside
from projections.checkpoint.errors import CheckpointError, NotUsable
from projections.checkpoint.file import Checkpoint
from projections.checkpoint.rows import Batch
from projections.checkpoint.schema import EventRow, Summary, VectorRow
from projections.checkpoint.shelf import ShelfOf
from projections.checkpoint.shelving import ALL_SUMMARIES
from projections.folds.credit import credited
from projections.folds.receipts import KEPT_FOR
from projections.folds.state import BEGINNING, HELD, Replacement
from projections.folds.table import Record
from projections.replica.alarms import Alarms
from projections.replica.heap import release_free_memory
from projections.replica.index_files import IndexFiles
from projections.replica.residence import ALWAYS_LOADED, Residence
from projections.replica.workspace import Surroundings, Workspace
from projections.search import CHUNKER

CHECKPOINT_FILE = "fleetlog.duckdb"
INDEX_FOLDER = "indexes"
FLUSH_SECONDS = 5
QUIET_AFTER_SECONDS = 2 * FLUSH_SECONDS
FLUSH_BYTES = 12 * 2**20
RESUBSCRIBE_PAUSE_SECONDS = 0.2
LOADED_AHEAD = 8
BULK_EVENTS = 1_000
UPKEEP_SECONDS = 0.5
PROGRESS_SECONDS = 1

log = structlog.get_logger()


class Replica:
    def __init__(
        self,
        stream: Stream,
        folder: Path,
        models: tuple[str, str | None],
        *,
        budget: int,
        on_commit: Callable[[Workspace, list[Replacement]], None],
    ) -> None:
        """`budget` is the bytes for loaded workspaces."""
        self.set_aside = SetAside.beside(folder)
        self.chores = Chores()
        self.stream = stream
        self.follower = Follower(stream, self, Position())
        identity = f"{stream.identity} {models[0]} {models[1]} {CHUNKER}"
        self._file = folder / CHECKPOINT_FILE
        self.checkpoint = Checkpoint(self._file, identity, self._seal)
        self._index_files = IndexFiles(folder / INDEX_FOLDER, identity)
        self.residence = Residence(budget, self._index_files, self._note_drop)
        self._around = Surroundings(
            self.checkpoint.shelf, models, self._index_files.read, self._note_load, {}
        )
        self.workspaces: SortedDict[str, Workspace] = SortedDict()
        self.alarms = Alarms()
        self.existing = 0  # How many workspaces hold more than bookkeeping.
        self.latest_stamp = BEGINNING
        self.to_embed: set[str] = set()  # Workspaces that are not loaded, and may lack vectors.
        self._on_commit = on_commit
        self._moved: set[Workspace] = set()  # Those whose summaries the next batch must carry.
        self._duckdb_ahead_to = 0
        self._receipts_from = BEGINNING
        self._is_started = False
        self._flushing: asyncio.Task[None] | None = None
        self._shed_at = self._committed_at = 0.0
        self._churn = 0  # The events folded, loaded or dropped since memory was last handed back.

    def workspace(self, name: str) -> Workspace:
        """An unknown name gives an empty workspace that is not kept."""
        return self.workspaces.get(name) or Workspace(name, self._around)

    @property
    def is_quiet(self) -> bool:
        """Whether there has been no call or commit for so long that chores need only look now and then."""
        return time.monotonic() - max(self._committed_at, self.residence.last_used_at) > QUIET_AFTER_SECONDS

    def holders(self, key: str, kinds: Collection[type[Record]] = HELD) -> list[Workspace]:
        """The workspaces that have a record of one of these kinds under this key, by name."""
        names = set(self.checkpoint.shelf.holders(key, kinds))
        for name, workspace in self._around.in_memory.items():
            if any(key in table.held and kind in kinds for kind, table in workspace.state.tables.items()):
                names.add(name)
        return [self.workspaces[name] for name in sorted(names)]

    def reset_alarm(self, workspace: Workspace) -> None:
        self.alarms.set(workspace, workspace.state.next_due())
        self._moved.add(workspace)

    async def drop_old_receipts(self, now: datetime) -> None:
        await self.checkpoint.drop_receipts(list(self.workspaces), before=now - KEPT_FOR)

    async def load_the_latest(self) -> None:
        """After a start, the workspaces that were last written to are the likeliest to be called."""
        for workspace in nlargest(LOADED_AHEAD, self.workspaces.values(), key=lambda each: each.state.at):
            if self.residence.size < self.residence.budget / 2:
                with self.residence.using(workspace.name):
                    await self.residence.load(workspace)

    async def start(self, now: datetime, progress: Callable[[str], None]) -> None:
        """Go on from the checkpoint, or rebuild it, and return once caught up with the log."""
        self._receipts_from = now - KEPT_FOR
        await self._resume(progress)
        self._is_started = True
        self.chores.repeat("follower", self.follower.follow, every=RESUBSCRIBE_PAUSE_SECONDS, at_once=True)
        await self._replay(progress)
        await self._settle_checkpoint()
        for name in ALWAYS_LOADED:
            await self.residence.load(self.workspaces.setdefault(name, self.workspace(name)))
        self.chores.repeat("upkeep", self._keep_up, every=UPKEEP_SECONDS)

    async def stop(self) -> None:
        await self.chores.stop()
        await self._flush()  # Even if the log has diverged: these rows may be all that is left of its end.
        checkpoint = self.checkpoint
        if self._is_started and not (
            checkpoint.is_damaged or checkpoint.is_abandoned or self.follower.failure
        ):
            for workspace in self.residence.loaded:
                await self.residence.drop(workspace)
            await self._flush()
        with contextlib.suppress(CheckpointError):
            await checkpoint.close()
        if checkpoint.is_damaged:
            with contextlib.suppress(LogError, OSError):  # Then the next start meets the damage itself.
                await self.set_aside.take(self._file, self.stream)

    @property
    def has_backlog(self) -> bool:
        return self.checkpoint.staged.size > FLUSH_BYTES

    def apply(self, message: StreamMessage) -> None:
        try:
            self._apply(message)
        except Exception as error:
            if self.checkpoint.is_damaged or not isinstance(error, LogError):
                self.checkpoint.abandon()  # Part of this commit is staged, and must not be written.
            raise

    def _apply(self, message: StreamMessage) -> None:
        if 0 < self._duckdb_ahead_to < message.sequence:
            self.checkpoint.end_batch()  # DuckDB takes a batch whole or not at all.
            self._duckdb_ahead_to = 0
        commit = decode_commit(message.data)
        if commit.log_id != self.stream.log_id:
            raise Diverged("The stream now holds another log. It is being read anew.")
        workspace = self.workspace(name := commit.workspace)
        entries, head = read_after(workspace.head, commit)
        if not workspace.sequence:
            self.workspaces[name] = workspace
        self._around.in_memory[name] = workspace
        state, existed = workspace.state, workspace.state.exists
        changes, events = list[Replacement](), []
        for stored in entries:
            entry = credited(state, stored)
            try:
                changes += state.apply_entry(entry, receipts_from=self._receipts_from)
            except (KeyError, AssertionError) as error:
                self.checkpoint.condemn()  # The fault may be in the records that came from it.
                raise Unreadable(
                    f"Event {entry.envelope.n} of {name!r} does not fit: run `fleetlog verify`."
                ) from error
            events.append(EventRow.of(entry))
        workspace.head, workspace.sequence = head, message.sequence
        vectors = workspace.follow(commit, changes)
        self._stage(workspace, events, changes, vectors)
        self.existing += state.exists - existed
        self.latest_stamp = max(self.latest_stamp, state.at)
        self._churn, self._committed_at = self._churn + len(entries), time.monotonic()
        self._on_commit(workspace, changes)

    def _stage(
        self,
        workspace: Workspace,
        events: list[EventRow],
        changes: list[Replacement],
        vectors: list[VectorRow],
    ) -> None:
        batch, name = Batch() if self.checkpoint.is_abandoned else self.checkpoint.staged, workspace.name
        for event in events:
            batch.append(name, event)
        for record, replaced in changes:
            if type(record) not in HELD:
                batch.append(name, record)
                continue
            batch.put(name, record, replaced)
            if due_at := record.due_at:
                self.alarms.no_later_than(workspace, due_at)
        for vector in vectors:
            batch.put(name, vector, None)
        self._moved.add(workspace)
        if not workspace.is_loaded and workspace.unembedded:
            self.to_embed.add(name)

    def _seal(self) -> Position:
        moved, self._moved = self._moved, set()
        for workspace in moved:
            if workspace.sequence:
                self.checkpoint.staged.put(ALL_SUMMARIES, workspace.summary(), None)
        return self.follower.position

    def _note_load(self, workspace: Workspace) -> None:
        self.residence.note_use(workspace)
        self._churn += workspace.head.n

    def _note_drop(self, workspace: Workspace) -> None:
        self._moved.add(workspace)
        self._churn += workspace.head.n
        if workspace.unembedded:
            self.to_embed.add(workspace.name)
        self.shed(workspace)

    async def rest(self) -> None:
        while self.has_backlog and self._flushing and not self._flushing.done():
            await asyncio.wait([self._flushing])
        if self.has_backlog:
            self._flushing = asyncio.create_task(self._flush())
        await asyncio.sleep(0)

    async def _resume(self, progress: Callable[[str], None]) -> None:
        try:
            await self._open_checkpoint()
        except (NotUsable, Diverged) as error:
            progress(f"Rebuilding the projections from the log. {error}")
            with contextlib.suppress(CheckpointError):
                await self.checkpoint.close()
            await self.set_aside.take(self._file, self.stream)
            await self._open_checkpoint()

    async def _open_checkpoint(self) -> None:
        furthest, self._duckdb_ahead_to = await self.checkpoint.open(), 0
        self.follower = Follower(self.stream, self, furthest)
        await self._check_patiently()
        if (position := await self.checkpoint.open_shelf()) != furthest:
            self.follower, self._duckdb_ahead_to = Follower(self.stream, self, position), furthest.sequence
            await self._check_patiently()
        if not furthest.sequence:  # They may hold text that has since been erased.
            self._index_files.clear()
        pages = ShelfOf(self.checkpoint.shelf, ALL_SUMMARIES, Summary).pages(resting=False)
        for summary in [summary for page in pages for summary in page]:
            workspace = self.workspaces[summary.name] = Workspace(summary.name, self._around, summary)
            self.alarms.set(workspace, summary.wakes_at)
            self.existing += summary.exists
            self.latest_stamp = max(self.latest_stamp, summary.at)
            if summary.unembedded:
                self.to_embed.add(summary.name)

    async def _check_patiently(self) -> None:
        while self.follower.in_doubt:
            try:
                await self.follower.check()
            except Unavailable:
                await asyncio.sleep(UPKEEP_SECONDS)

    async def _replay(self, progress: Callable[[str], None]) -> None:
        target, first, said_at = None, self.follower.sequence, time.monotonic()
        while not self.follower.failure and (target is None or self.follower.sequence < target):
            if target is None:
                with contextlib.suppress(Unavailable):
                    target = await self.stream.end()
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
        was_just_done = time.monotonic() - self._shed_at < QUIET_AFTER_SECONDS
        if self.is_quiet and was_just_done and not checkpoint.write_failure:
            return
        has_dropped = await self.residence.drop_unwanted()  # Their last changes leave only once written.
        for workspace in self.residence.loaded:
            if workspace.is_loaded and (index := workspace.search.index).pending:
                await asyncio.to_thread(index.flush)
        is_due = time.monotonic() - checkpoint.flushed_at > FLUSH_SECONDS
        if is_due or has_dropped or checkpoint.write_failure:
            await self._flush()
        elif time.monotonic() - self._shed_at > FLUSH_SECONDS:  # Readers of history keep it flushed.
            self._shed_all()
        if self._churn > BULK_EVENTS and is_due:
            self._churn = 0
            await asyncio.to_thread(release_free_memory)

    def _shed_all(self) -> None:
        self._shed_at = time.monotonic()
        for workspace in list(self._around.in_memory.values()):
            self.shed(workspace)

    def shed(self, workspace: Workspace) -> None:
        """Let go of what the shelf has and no call needs."""
        workspace.shed(self.checkpoint.written, wholly=not self.residence.keeps(workspace))

    async def _flush(self) -> None:
        checkpoint, was_failing = self.checkpoint, self.checkpoint.write_failure
        if checkpoint.is_damaged:
            checkpoint.abandon()
        try:
            await checkpoint.flush()
        except CheckpointError as error:
            if not (was_failing or checkpoint.is_abandoned):
                log.error("checkpoint_not_written", error=str(error))
        self._shed_all()
