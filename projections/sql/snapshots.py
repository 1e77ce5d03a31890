"""Parquet copies of a workspace's public rows.

The files never change, so a query holds no lock and waits for no other. A snapshot is a base, which is whole,
and the rows that changed since: after a small change only those are copied again.
"""

import asyncio
import shutil
import tempfile
import weakref
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb
import msgspec

from projections.checkpoint.file import Checkpoint, CheckpointError, Database
from projections.folds.state import State
from projections.history.queries import sql_time
from projections.sql.messages import View
from projections.sql.tables import TABLES

RECENT_EVENTS_MAX = 5000
WORKSPACES_KEPT = 16
PARQUET = "FORMAT parquet, ROW_GROUP_SIZE 2048"  # Small groups keep long texts within the memory limit.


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
            await asyncio.to_thread(_write, pinned, layer, variables, since is not None)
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


def _write(pinned: Database, layer: Layer, variables: dict[str, object], only_recent: bool) -> None:
    with pinned:
        for name, value in variables.items():
            pinned.execute(f"SET VARIABLE {name} = ?", [value]).fetchall()
        for table in TABLES:
            copy = f"COPY ({table.select(only_recent=only_recent)}) TO ? ({PARQUET})"
            [(count,)] = pinned.execute(copy, [str(layer.file(table.name))]).fetchall()
            layer.row_counts[table.name] = count
