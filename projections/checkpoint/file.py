"""The checkpoint: every record and event up to one position in the log, in DuckDB and on the shelf.

It is a cache. A restart goes on from it, history is read from it, and one that cannot be
trusted is set aside. All of DuckDB's work, and all writing, runs on one thread of its own.

Each batch goes to DuckDB and then to the shelf, so the shelf is never ahead. If it is behind, after a crash
or because it is gone, the log is folded from its position, and DuckDB is given only what it lacks.
"""

import asyncio
import contextlib
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec

from eventlog.jetstream.follower import Position
from eventlog.shortages import shortage_behind
from projections.checkpoint import schema, shelf, shelving
from projections.checkpoint.errors import CheckpointError, NotUsable
from projections.checkpoint.rows import Batch, Database, scan
from projections.folds.table import R

# Raise this when a fold, a shelved index or what rests changes. A changed column is noticed without it.
FOLD_VERSION = 2
UNWRITTEN_BYTES_MAX = 128 * 2**20
MEMORY_AT_NEED = "4GB"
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


class Checkpoint:
    def __init__(self, path: Path, identity: str, seal: Callable[[], Position]) -> None:
        """`identity` names the log and the model. `seal` stages a batch's last rows, and gives its end."""
        self._path = path
        layout = " ".join([*map(schema.create_table, schema.TABLES), shelving.describe_layout()])
        self._identity = f"{identity} {FOLD_VERSION} {sha256(layout.encode()).hexdigest()[:16]}"
        self._seal = seal
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="duckdb")
        self._database: Database | None = None
        self.shelf = shelf.ShelfReader(path.with_suffix(".sqlite"))
        self._shelf_writer: sqlite3.Connection | None = None
        self.staged = Batch()
        self._ended: list[tuple[Batch, Position, int]] = []  # Each with its number.
        # They wait here for the thread, and stay while the disk is full.
        self._unwritten: deque[tuple[Batch, Position, int]] = deque()
        self._must_reconnect = self._is_damaged = False
        self._queryable = 0  # The sequence that DuckDB has reached.
        self.written = 0  # The number of the last batch that both files have.
        self.flushed_at = time.monotonic()
        self.is_abandoned = False  # Rows were dropped, so nothing more is written until it is opened anew.
        self.write_failure: CheckpointError | None = None  # Until a write succeeds.

    @property
    def is_damaged(self) -> bool:
        return self._is_damaged or self.shelf.is_damaged

    def condemn(self) -> None:
        self._is_damaged = True

    async def open(self) -> Position:
        """Open DuckDB's file, or start one, and say where it stands. Raises if it is damaged or another's."""
        return await self._run(self._open)

    async def open_shelf(self) -> Position:
        """After `open`. A shelf that does not fit DuckDB's file is begun anew."""
        return await self._run(self._open_shelf)

    async def close(self) -> None:
        self.shelf.close()
        await self._run(self._close)

    def abandon(self) -> None:
        """Drop all that is not written. The files stay true to an earlier position."""
        self.is_abandoned, self.staged = True, Batch()

    def end_batch(self) -> None:
        position = self._seal()
        self._ended.append((self.staged, position, self.shelf.batch))
        self.staged = Batch()
        self.shelf.batch += 1

    async def flush(self) -> None:
        await self.read(lambda _: None)

    def frozen_shelf(self, position: Position) -> shelf.ShelfReader | None:
        """Within `read`: a reader that goes on seeing this moment, if the shelf stands at that position."""
        if not self.shelf.path.exists():
            return None
        reader = shelf.ShelfReader(self.shelf.path).open()
        reader.ask("BEGIN")
        if reader.ask("SELECT * FROM checkpoint") == [(self._identity, position.sequence, position.digest)]:
            return reader
        reader.close()
        return None

    async def drop_receipts(self, workspaces: list[str], *, before: datetime) -> None:
        def drop() -> None:
            if self._shelf_writer:
                shelving.drop_receipts(self._shelf_writer, workspaces, before)

        await self._run(drop)

    async def drop_cache(self) -> None:
        """Free the blocks that a start has been through. Nothing else may be using the database."""

        def squeeze(database: Database) -> None:
            with contextlib.suppress(duckdb.OutOfMemoryException):
                database.execute("SET memory_limit = ?", [CACHE_AFTER_START])
            database.execute("SET memory_limit = ?", [SETTINGS["memory_limit"]])

        await self.read(squeeze)

    async def read(self, query: Callable[[Database], T]) -> T:
        """Run `query` on DuckDB's thread, once everything staged so far is in the tables."""
        if self.is_abandoned:
            raise self.write_failure or CheckpointError(f"{self._path.name} has fallen behind the log")
        self.end_batch()
        ended, self._ended, self.flushed_at = self._ended, [], time.monotonic()

        def write_then_query() -> T:
            self._unwritten += [each for each in ended if each[0].size or not self._unwritten]
            database = self._write_unwritten()
            try:
                return with_memory_for(database, lambda: query(database))
            except QUERY_FAULTS as error:
                raise CheckpointError(self._explained(error)) from error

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
        except sqlite3.Error as error:
            self.shelf.is_damaged |= shelf.is_damage(error)
            raise (NotUsable if self.shelf.is_damaged else CheckpointError)(self._explained(error)) from error
        except (duckdb.Error, msgspec.DecodeError, UnicodeDecodeError, OSError, MemoryError) as error:
            passing = duckdb.TransactionException | duckdb.ConnectionException | OSError | MemoryError
            if isinstance(error, passing) or shortage_behind(error) or is_out_of_memory(error):
                raise CheckpointError(self._explained(error)) from error
            self.condemn()
            raise NotUsable(self._explained(error)) from error

    def _explained(self, error: Exception) -> str:
        first_line, _, _ = (str(error) or type(error).__name__).partition("\n")
        return f"{(self.shelf.path if isinstance(error, sqlite3.Error) else self._path).name}: {first_line}"

    def _write_unwritten(self) -> Database:
        if self.is_abandoned:  # A batch may have been on its way here when earlier ones were dropped.
            raise duckdb.ConnectionException("it has fallen behind the log")
        try:
            if self._must_reconnect:
                self._reconnect()
            if (database := self._database) is None:
                raise duckdb.ConnectionException("it is closed")
            while self._unwritten:
                self._write(database, *self._unwritten[0])
                self._unwritten.popleft()
        except (duckdb.Error, sqlite3.Error, MemoryError) as error:
            self.write_failure = CheckpointError(self._explained(error))
            # After some failed writes DuckDB refuses everything until the file is opened again.
            self._must_reconnect = not isinstance(error, duckdb.ConnectionException | sqlite3.Error)
            if sum(batch.size for batch, _, _ in self._unwritten) > UNWRITTEN_BYTES_MAX:
                self.is_abandoned = True
                self._unwritten.clear()
            raise
        self.write_failure = None
        return database

    def _write(self, database: Database, batch: Batch, position: Position, number: int) -> None:
        if position.sequence > self._queryable:
            with_memory_for(database, partial(batch.write, database, position))
            self._queryable = position.sequence
        if batch.size and self._shelf_writer:
            shelving.write(self._shelf_writer, batch.changed, position)
        self.written = number

    def _reconnect(self) -> None:
        self._disconnect()
        self._connect()  # It also finds out whether the failed batch was stored after all.
        self._must_reconnect = False

    def _open(self) -> Position:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._is_damaged = self.shelf.is_damaged = False
        if not self._path.exists():
            self._create()
        return self._connect()

    def _open_shelf(self) -> Position:
        position = None
        try:
            position = self._connect_shelf()
        except sqlite3.Error as error:
            if not shelf.is_damage(error):
                raise
        if position is None or position.sequence > self._queryable:
            self._remove_shelf()
            position = self._connect_shelf()
        self.shelf.open()
        return position or Position()

    def _connect_shelf(self) -> Position | None:
        self._shelf_writer = shelf.connect(self.shelf.path)
        return shelf.position_of(self._shelf_writer, self._identity)

    def _disconnect_shelf(self) -> None:
        writer, self._shelf_writer = self._shelf_writer, None
        if writer:
            writer.close()

    def _remove_shelf(self) -> None:
        self._disconnect_shelf()
        for file in shelf.files_of(self.shelf.path):
            file.unlink(missing_ok=True)

    def _create(self) -> None:
        # Made under another name, so that a full disk cannot leave half a file to be taken for damage.
        draft = self._path.with_suffix(".new")
        for leftover in (*files_of(draft), *files_of(self._path)):
            leftover.unlink(missing_ok=True)
        self._remove_shelf()
        with duckdb.connect(draft, config=SETTINGS) as database:
            database.execute(";".join(["BEGIN", *map(schema.create_table, schema.TABLES)]))
            database.execute("CREATE TABLE checkpoint (identity VARCHAR, sequence BIGINT, digest VARCHAR)")
            database.execute("INSERT INTO checkpoint VALUES (?, 0, '')", [self._identity]).commit()
            database.execute("CHECKPOINT")
        draft.replace(self._path)

    def _connect(self) -> Position:
        self._database = database = duckdb.connect(self._path, config=SETTINGS)
        # With zstd, reading one long text unpacks those of 2,048 rows, and writing takes four times as long.
        database.execute("SET disabled_compression_methods = 'zstd'")
        found = database.execute(
            "SELECT sequence, digest FROM checkpoint WHERE identity = ?", [self._identity]
        )
        if row := found.fetchone():
            self._queryable = row[0]
            return Position(*row)
        raise NotUsable(f"{self._path.name} is from another log, model or release")

    def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    def _close(self) -> None:
        self._unwritten.clear()
        self._must_reconnect = False
        self._disconnect_shelf()
        self._disconnect()


def with_memory_for(database: Database, work: Callable[[], T]) -> T:
    """Do some work that can be repeated, and once more with a higher limit if DuckDB runs out of memory."""
    try:
        return work()
    except duckdb.Error as error:
        if not is_out_of_memory(error):
            raise
    with more_memory(database):
        return work()


@contextlib.contextmanager
def more_memory(database: Database) -> Iterator[None]:
    """DuckDB takes up to 2,048 rows in one step whatever their size, which the usual limit may not hold."""
    with database.cursor() as settings:
        settings.execute("SET memory_limit = ?", [MEMORY_AT_NEED])
        try:
            yield
        finally:
            with contextlib.suppress(duckdb.Error):  # Other work still needs it. The next need lowers it.
                settings.execute("SET memory_limit = ?", [SETTINGS["memory_limit"]])


def is_out_of_memory(error: Exception) -> bool:
    # A failed commit has a type of its own, and gives the cause only in words.
    words = ("Out of Memory", "failed to allocate", "failed to pin", "could not allocate")
    return isinstance(error, duckdb.OutOfMemoryException) or any(word in str(error) for word in words)


def files_of(path: Path) -> list[Path]:
    """A database and its write-ahead file, which must go wherever it goes."""
    return [path, path.with_name(f"{path.name}.wal")]
