"""The shelf: an SQLite file with the latest form of every record, for the tables that lie over it.

DuckDB keeps the same records by column, so fetching one workspace's among thousands reads them all. Here
one record takes microseconds, so the event loop reads without awaiting. The checkpoint's thread writes.
"""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic

import msgspec

from eventlog.jetstream.follower import Position
from projections.checkpoint.errors import CheckpointError, NotUsable
from projections.checkpoint.shelving import KINDS, LAYOUT, stored_group
from projections.folds.table import R, Record

ROWS_PER_PAGE = 100
FIRST_PAGE_ROWS = 2  # Most walks along an index stop at once.
RANK_MAX = 2**63 - 1
SEPARATOR = b"\x1e"  # JSON never holds one.
PRAGMAS = """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000;
    PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 33554432"""
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

# Rows come joined into one: Python's lock is given up for each row fetched, and may be slow to get back.
_JOINED = "SELECT CAST(group_concat(row, char(30)) AS BLOB), sum(crc), group_concat(mark) FROM"
_FIND = "SELECT row, crc FROM records WHERE kind = ? AND key = ? AND workspace = ?"
_PAGE = f"""{_JOINED} (SELECT row, crc, id AS mark FROM records INDEXED BY by_workspace
    WHERE workspace = ? AND resting = ? AND kind = ? AND id > ? ORDER BY id LIMIT ?)"""
_IN_GROUP = 'p.workspace = ? AND p.kind = ? AND number = ? AND "group" = ?'
_PLACED = {
    falling: f"""{_JOINED} (SELECT row, crc, rank AS mark FROM places p
        CROSS JOIN records r ON r.kind = p.kind AND r.key = p.key AND r.workspace = p.workspace
        WHERE {_IN_GROUP} AND (rank, p.key) {past} (?, ?) ORDER BY rank {order}, p.key {order} LIMIT ?)"""
    for falling, past, order in ((False, ">", "ASC"), (True, "<", "DESC"))
}
_BEFORE_ANY_KEY = -1


def connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        database.executescript(PRAGMAS)
    except sqlite3.Error:
        database.close()
        raise
    return database


def position_of(database: sqlite3.Connection, identity: str) -> Position | None:
    """A new file is given its tables first. None if it is from another log, model or release."""
    if not database.execute("SELECT 1 FROM sqlite_schema").fetchall():
        with database:
            database.executescript(f"BEGIN; {LAYOUT}")
            database.execute("INSERT INTO checkpoint VALUES (?, 0, '')", [identity])
    rows = database.execute(
        "SELECT sequence, digest FROM checkpoint WHERE identity = ?", [identity]
    ).fetchall()
    return Position(*rows[0]) if rows else None


def files_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("", "-wal", "-shm")]


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE


class ShelfReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_damaged = False
        self.batch = 1  # The number of the write that is being gathered.
        self._database: sqlite3.Connection | None = None

    def open(self) -> "ShelfReader":
        self._database, self.is_damaged = connect(self.path), False
        return self

    def close(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    def holders(self, key: object, kinds: Collection[type[Record]]) -> list[str]:
        """The workspaces that have a record of one of these kinds under this key."""
        numbers = ", ".join(str(KINDS[kind]) for kind in kinds)
        sql = (
            f"SELECT json_group_array(DISTINCT workspace) FROM records WHERE kind IN ({numbers}) AND key = ?"
        )
        return msgspec.json.decode(self.ask(sql, (key,))[0][0], type=list[str])

    def ask(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        if self._database is None:
            raise CheckpointError(f"{self.path.name} is closed")
        try:
            return self._database.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            if is_damage(error):
                raise self._damaged(str(error)) from error
            raise CheckpointError(f"{self.path.name}: {error}") from error

    def decoded(self, kind: type[R], joined: bytes, crc: int) -> list[R]:
        """SQLite has no checksums of its own, and a rule must never decide on a damaged record."""
        rows = joined.split(SEPARATOR) if isinstance(joined, bytes) else []
        if not rows or sum(map(zlib.crc32, rows)) != crc:
            raise self._damaged("a record is not as it was written")
        return list(map(_decoder(kind), rows))

    def _damaged(self, cause: str) -> NotUsable:
        self.is_damaged = True
        return NotUsable(f"{self.path.name}: {cause}")


@cache
def _decoder(kind: type[R]) -> Callable[[bytes], R]:
    return msgspec.json.Decoder(kind).decode


@dataclass(slots=True)
class ShelfOf(Generic[R]):
    """One table's part of the file. `folds.table.Shelf` says what each method is for."""

    file: ShelfReader
    workspace: str
    kind: type[R]

    @property
    def batch(self) -> int:
        return self.file.batch

    def find(self, key: object) -> R | None:
        found = self.file.ask(_FIND, (KINDS[self.kind], key, self.workspace))
        return self.file.decoded(self.kind, *found[0])[0] if found else None

    def pages(self, *, resting: bool) -> Iterator[list[R]]:
        after = 0
        while page := self._page(_PAGE, self.workspace, resting, KINDS[self.kind], after, ROWS_PER_PAGE):
            yield [record for _, record in page]
            if len(page) < ROWS_PER_PAGE:
                return
            after = max(mark for mark, _ in page)

    def has_resting(self) -> bool:
        sql = """SELECT 1 FROM records INDEXED BY by_workspace
            WHERE workspace = ? AND resting = 1 AND kind = ? LIMIT 1"""
        return bool(self.file.ask(sql, (self.workspace, KINDS[self.kind])))

    def placed(self, index: int, group: object, bound: int | None, falling: bool) -> Iterator[tuple[int, R]]:
        where, size = (self.workspace, KINDS[self.kind], index, stored_group(group)), FIRST_PAGE_ROWS
        past = ((RANK_MAX if falling else -RANK_MAX) if bound is None else bound), _BEFORE_ANY_KEY
        while page := self._page(_PLACED[falling], *where, *past, size):
            page.sort(key=lambda entry: (entry[0], entry[1].key), reverse=falling)
            yield from page
            if len(page) < size:
                return
            past, size = (page[-1][0], page[-1][1].key), min(4 * size, ROWS_PER_PAGE)

    def count(self, index: int, group: object, besides: Collection[object]) -> int:
        sql = f"SELECT count(*) FROM places p WHERE {_IN_GROUP}"
        where = self.workspace, KINDS[self.kind], index, stored_group(group)
        if besides:
            sql += " AND key NOT IN (SELECT value FROM json_each(?))"
        left_out = [msgspec.json.encode(list(besides)).decode()] if besides else []
        return int(self.file.ask(sql, (*where, *left_out))[0][0])

    def _page(self, sql: str, *parameters: object) -> list[tuple[int, R]]:
        [(joined, crc, marks)] = self.file.ask(sql, parameters)
        if marks is None:
            return []
        return list(zip(map(int, marks.split(",")), self.file.decoded(self.kind, joined, crc), strict=True))
