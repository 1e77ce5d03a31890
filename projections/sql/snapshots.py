"""Parquet copies of a workspace's public rows.

The files never change, so a query holds no lock and waits for no other. A snapshot is a base, which is whole,
and the rows that changed since: after a small change only those are copied again.
"""

import asyncio
import contextlib
import shutil
import tempfile
import weakref
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb
import msgspec

from projections.checkpoint import schema
from projections.checkpoint.errors import CheckpointError
from projections.checkpoint.file import Checkpoint, is_out_of_memory, more_memory
from projections.checkpoint.rows import STATEMENT_BYTES, Database, row_ids
from projections.folds.state import State
from projections.history.queries import sql_time
from projections.sql.messages import View
from projections.sql.tables import OURS, TABLES, SqlTable

RECENT_EVENTS_MAX = 5000
WORKSPACES_KEPT = 16
PARQUET = ("FORMAT parquet", "ROW_GROUP_SIZE 2048")  # Small groups keep a query within its memory limit.
STORED = {kind.table: kind for kind in schema.TABLES}


class Layer:
    """One folder of files. It is deleted once no snapshot, query or download refers to it."""

    def __init__(self, parent: Path, n: int, at: datetime) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(dir=parent)).absolute()
        self.n = n
        self.at = at
        self.row_counts: dict[str, int] = {}
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def file(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    @property
    def is_intact(self) -> bool:
        return all(self.file(table).exists() for table in self.row_counts)


@dataclass(frozen=True)
class Snapshot:
    base: Layer
    top: Layer  # The base itself, or what has changed since.

    def views(self) -> list[View]:
        views = []
        for table in TABLES:
            base, top = str(self.base.file(table.name)), str(self.top.file(table.name))
            if not table.recent:
                views.append(View(table.name, top))
            elif self.top is self.base or not self.top.row_counts[table.name]:
                views.append(View(table.name, base))
            else:
                views.append(View(table.name, base, top, table.key))
        return views


class Snapshots:
    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)  # What a killed gateway left.
        self._folder = folder
        self._kept: OrderedDict[str, Snapshot] = OrderedDict()
        self._copying = asyncio.Lock()

    def forget(self, workspace: str) -> None:
        self._kept.pop(workspace, None)

    async def current(self, checkpoint: Checkpoint, state: State) -> Snapshot:
        wanted_n = state.n
        if (kept := self._intact(state.name)) and kept.top.n >= wanted_n:
            return kept
        async with self._copying:
            if (kept := self._intact(state.name)) and kept.top.n >= wanted_n:
                return kept
            base = kept.base if kept and state.n - kept.base.n <= RECENT_EVENTS_MAX else None
            top = await self.copy(checkpoint, state, since=base)
            self._kept[state.name] = snapshot = Snapshot(base or top, top)
            if len(self._kept) > WORKSPACES_KEPT:
                self._kept.popitem(last=False)
            return snapshot

    async def copy(self, checkpoint: Checkpoint, state: State, *, since: Layer | None = None) -> Layer:
        """The tables as of this moment: whole, or with just the rows of the large ones that have changed."""
        try:
            return await self._copy(checkpoint, state, since, is_roomy=False)
        except CheckpointError as error:
            if not is_out_of_memory(error):
                raise
        return await self._copy(checkpoint, state, since, is_roomy=True)

    async def _copy(
        self, checkpoint: Checkpoint, state: State, since: Layer | None, *, is_roomy: bool
    ) -> Layer:
        ready = [task.id for task in state.tasks.by_urgency.rising("pending") if state.tasks.is_ready(task)]
        variables: dict[str, object] = {
            "workspace": state.name,
            "ready_ids": msgspec.json.encode(ready).decode(),
        }
        if since:
            variables |= {"base_n": since.n, "base_at": sql_time(since.at)}
        try:
            layer = Layer(self._folder, state.n, state.at)
            # Nothing has been awaited since `state` was read, so the pinned tables agree with it.
            pinned = await checkpoint.read(_pin)
            await asyncio.to_thread(_write, pinned, layer, variables, since is not None, is_roomy)
        except (duckdb.Error, OSError) as error:
            raise CheckpointError(f"{self._folder}: {str(error).splitlines()[0]}") from error
        return layer

    def _intact(self, workspace: str) -> Snapshot | None:
        kept = self._kept.get(workspace)
        if kept and kept.base.is_intact and kept.top.is_intact:
            self._kept.move_to_end(workspace)
            return kept
        return None


def _pin(database: Database) -> Database:
    """A connection that goes on seeing this moment, while the checkpoint's own thread moves on."""
    pinned = database.cursor()
    pinned.begin()
    pinned.execute("SELECT sequence FROM checkpoint").fetchall()
    return pinned


def _write(
    pinned: Database, layer: Layer, variables: dict[str, object], only_recent: bool, is_roomy: bool
) -> None:
    with pinned, more_memory(pinned) if is_roomy else contextlib.nullcontext():
        for name, value in variables.items():
            pinned.execute(f"SET VARIABLE {name} = ?", [value]).fetchall()
        for table in TABLES:
            layer.row_counts[table.name] = _copy_table(pinned, table, layer.file(table.name), only_recent)


def _copy_table(pinned: Database, table: SqlTable, file: Path, only_recent: bool) -> int:
    """Part by part, since one COPY would gather 2,048 rows of any size."""
    select, kind = table.select(only_recent=only_recent), STORED.get(table.name)
    wanted = f"WHERE {OURS} AND ({table.recent if only_recent and table.recent else 'true'})"
    spans = [(min(ids), max(ids)) for ids in row_ids(pinned, kind, wanted)] if kind else []
    if len(spans) < 2:
        return _copy(pinned, select, file)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        parts = [Path(folder, f"{number}.parquet") for number in range(len(spans))]
        for (first, last), part in zip(spans, parts, strict=True):
            _copy(pinned, f"{select} AND rowid BETWEEN {first} AND {last}", part)
        pinned.execute("SET VARIABLE parts = ?", [list(map(str, parts))])
        joined = "FROM read_parquet(getvariable('parts'), hive_partitioning = false)"
        # DuckDB bounds groups by bytes only if it may reorder rows, which one thread never does.
        return _copy(pinned, joined, file, f"ROW_GROUP_SIZE_BYTES {STATEMENT_BYTES}", "PRESERVE_ORDER false")


def _copy(pinned: Database, select: str, file: Path, *options: str) -> int:
    sql = f"COPY ({select}) TO ? ({', '.join((*PARQUET, *options))})"
    [(count,)] = pinned.execute(sql, [str(file)]).fetchall()
    return int(count)
