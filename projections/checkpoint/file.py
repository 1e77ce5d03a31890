"""The DuckDB file: every record and event up to one position in the log.

It is a cache. A restart loads it rather than replaying, history is read from it, and one that cannot be
trusted is deleted. All of DuckDB's work runs on one thread of its own, off the event loop.
"""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec

from eventlog.jetstream.follower import Position
from projections.checkpoint import schema
from projections.folds.table import R, Record

# Raise this when a fold changes what it makes of old events. A changed column is noticed without it.
FOLD_VERSION = 1
ROWS_PER_STATEMENT = 2048
CACHE_AFTER_START = "32MB"
SETTINGS: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "512MB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}

# A query can bring these on itself, so they say nothing about the file.
QUERY_FAULTS = (
    duckdb.BinderException,
    duckdb.ConversionException,
    duckdb.InvalidInputException,
    duckdb.NotImplementedException,
    duckdb.OutOfRangeException,
    duckdb.ParserException,
)

T = TypeVar("T")
Database = duckdb.DuckDBPyConnection


class CheckpointError(Exception):
    """The file cannot be read or written just now."""


@dataclass
class StagedRows:
    """What one table of one workspace has gained since the last flush."""

    keyed: dict[Any, Record] = field(default_factory=dict)
    replaced: list[Any] = field(default_factory=list)
    appended: list[Record] = field(default_factory=list)


Pending = defaultdict[tuple[str, type[Record]], StagedRows]


class Checkpoint:
    def __init__(self, path: Path, identity: str, position: Callable[[], Position]) -> None:
        """`identity` names the log and the model. `position` says how far the staged rows reach."""
        self._path = path
        layout = sha256(" ".join(map(schema.create_table, schema.TABLES)).encode()).hexdigest()[:16]
        self._identity = f"{identity} {FOLD_VERSION} {layout}"
        self._position = position
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="duckdb")
        self._database: Database | None = None
        self._pending: Pending = defaultdict(StagedRows)
        # Only DuckDB's thread touches this. Rows stay here while the disk is full.
        self._unwritten: list[tuple[Pending, Position]] = []
        self.staged = 0
        self.flushed_at = time.monotonic()
        self.is_damaged = False

    async def open(self) -> Position:
        """Open the file, or start one, and return where it stands. Raises if it is damaged or another's."""
        return await self._run(self._open)

    async def close(self, *, discard: bool = False) -> None:
        await self._run(lambda: self._close(discard))

    def upsert(self, workspace: str, record: Record, *, replaces: bool) -> None:
        rows, key = self._pending[workspace, type(record)], record.key
        if replaces and key not in rows.keyed:
            rows.replaced.append(key)
        rows.keyed[key] = record
        self.staged += 1

    def append(self, workspace: str, record: Record) -> None:
        self._pending[workspace, type(record)].appended.append(record)
        self.staged += 1

    async def flush(self) -> None:
        await self.read(lambda _: None)

    async def drop_cache(self) -> None:
        """Free the blocks that a start has been through. Nothing else may be using the database."""

        def squeeze(database: Database) -> None:
            with contextlib.suppress(duckdb.OutOfMemoryException):
                database.execute("SET memory_limit = ?", [CACHE_AFTER_START])
            database.execute("SET memory_limit = ?", [SETTINGS["memory_limit"]])

        await self.read(squeeze)

    async def read(self, query: Callable[[Database], T]) -> T:
        """Run `query` on DuckDB's thread, once everything staged so far is in the tables."""
        batch = (self._pending, self._position()) if self.staged else None
        self._pending, self.staged, self.flushed_at = defaultdict(StagedRows), 0, time.monotonic()

        def write_then_query() -> T:
            if batch:
                self._unwritten.append(batch)
            if self._database is None:
                raise duckdb.ConnectionException("it is closed")
            while self._unwritten:
                _write(self._database, *self._unwritten[0])
                del self._unwritten[0]
            try:
                return query(self._database)
            except QUERY_FAULTS as error:
                raise self._explained(error) from error

        return await self._run(write_then_query)

    async def select(self, kind: type[R], workspace: str, condition: str, *parameters: object) -> list[R]:
        """One workspace's records. `condition` is SQL with a `?` a parameter, and may order and limit."""
        clause = f"WHERE workspace = ? AND {condition}"
        return await self.read(
            lambda database: [r for _, r in scan(database, kind, clause, (workspace, *parameters))]
        )

    async def _run(self, work: Callable[[], T]) -> T:
        try:
            # Shielded, because a caller that hangs up must not cancel the write of everyone's rows.
            return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, work))
        except (duckdb.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            passing = duckdb.TransactionException | duckdb.OutOfMemoryException | duckdb.ConnectionException
            self.is_damaged |= not isinstance(error, passing)
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> CheckpointError:
        return CheckpointError(f"{self._path.name}: {str(error).splitlines()[0]}")

    def _open(self) -> Position:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not self._path.exists()
        if is_new:
            self._close(discard=True)  # A write-ahead file must not outlive its database.
        self._database = database = duckdb.connect(self._path, config=SETTINGS)
        self.is_damaged = False
        if is_new:
            database.execute(";".join(["BEGIN", *map(schema.create_table, schema.TABLES)]))
            database.execute("CREATE TABLE checkpoint (identity VARCHAR, sequence BIGINT, digest VARCHAR)")
            database.execute("INSERT INTO checkpoint VALUES (?, 0, '')", [self._identity]).commit()
        found = database.execute(
            "SELECT sequence, digest FROM checkpoint WHERE identity = ?", [self._identity]
        )
        if row := found.fetchone():
            return Position(*row)
        raise CheckpointError(f"{self._path.name} is from another log, model or release")

    def _close(self, discard: bool) -> None:
        database, self._database = self._database, None
        self._unwritten.clear()
        try:
            if database:
                database.close()
        finally:
            if discard:
                self._path.unlink(missing_ok=True)
                self._path.with_name(f"{self._path.name}.wal").unlink(missing_ok=True)


def scan(
    database: Database, kind: type[R], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[tuple[str, R]]:
    """Each matching row's workspace and record."""
    for workspace, records in scan_together(database, kind, clause, parameters):
        for record in records:
            yield workspace, record


def scan_together(
    database: Database, kind: type[R], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[tuple[str, list[R]]]:
    """As `scan`, but with consecutive records of one workspace in one list."""
    decode = msgspec.json.Decoder(kind).decode
    found = database.execute(f"{schema.select_rows(kind)} {clause}", parameters)
    while rows := found.fetchmany(ROWS_PER_STATEMENT):
        for workspace, run in groupby(rows, itemgetter(0)):
            yield workspace, list(map(decode, map(itemgetter(1), run)))


def _write(database: Database, pending: Pending, position: Position) -> None:
    database.begin()
    try:
        for (workspace, kind), rows in pending.items():
            if rows.replaced:
                database.execute(
                    schema.delete_rows(kind), [workspace, msgspec.json.encode(rows.replaced).decode()]
                )
            records = [*rows.keyed.values(), *rows.appended]
            for start in range(0, len(records), ROWS_PER_STATEMENT):
                encoded = msgspec.json.encode(records[start : start + ROWS_PER_STATEMENT]).decode()
                database.execute(schema.insert_rows(kind), [workspace, encoded])
        database.execute(
            "UPDATE checkpoint SET sequence = ?, digest = ?", [position.sequence, position.digest]
        )
    except duckdb.Error:
        database.rollback()
        raise
    database.commit()
