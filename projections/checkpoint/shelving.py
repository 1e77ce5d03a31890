"""The shelf's layout in SQLite, and writing a batch of records to it."""

import sqlite3
import zlib
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any

import msgspec

from eventlog.jetstream.follower import Position
from projections.checkpoint.schema import Summary, VectorRow
from projections.folds.receipts import Receipt
from projections.folds.state import HELD
from projections.folds.table import Record, Table, always

# `resting` is 1 for a record that a loaded workspace leaves here. `places` holds the shelved indexes.
# `by_key` ends with the workspace, so that a key can also be sought in all of them at once.
# `places_left` deletes many rows in one statement. Given a list with IN, SQLite would scan the workspace.
LAYOUT = """
CREATE TABLE records (id INTEGER PRIMARY KEY, workspace TEXT, kind INT, key, resting INT, crc INT, row BLOB);
CREATE UNIQUE INDEX by_key ON records (kind, key, workspace);
CREATE INDEX by_workspace ON records (workspace, resting, kind);
CREATE TABLE places (workspace TEXT, kind INT, number INT, "group", rank INT, key,
    PRIMARY KEY (workspace, kind, number, "group", rank, key)) WITHOUT ROWID;
CREATE VIEW places_left AS SELECT * FROM places WHERE false;
CREATE TRIGGER leave INSTEAD OF INSERT ON places_left BEGIN
    DELETE FROM places WHERE workspace = NEW.workspace AND kind = NEW.kind AND number = NEW.number
    AND "group" = NEW."group" AND rank = NEW.rank AND key = NEW.key;
END;
CREATE TABLE checkpoint (identity TEXT, sequence INT, digest TEXT);
"""
_SHELVED: tuple[type[Record], ...] = (Summary, VectorRow, *HELD)
KINDS = {kind: number for number, kind in enumerate(_SHELVED)}
ALL_SUMMARIES = ""  # They are shelved under this name, which no workspace can have, to be read together.
NO_GROUP = 0  # For None, which a primary key cannot hold.
ROWS_PER_STATEMENT = 1024

_PUT = """INSERT INTO records (workspace, kind, key, resting, crc, row) VALUES {rows}
    ON CONFLICT (kind, key, workspace)
    DO UPDATE SET resting = excluded.resting, crc = excluded.crc, row = excluded.row"""
_PLACE = "INSERT OR IGNORE INTO places VALUES {rows}"
_UNPLACE = "INSERT INTO places_left VALUES {rows}"

# A record, as JSON too, and the form of it that the shelf has.
Change = tuple[Record, bytes, Record | None]


def describe_layout() -> str:
    """Changes when a shelf of another release cannot be read."""
    return " ".join([LAYOUT, *(f"{kind.table} {kind.__struct_fields__}" for kind in KINDS)])


def vector_table() -> Table[VectorRow]:
    return Table(rests=always, is_blind=True)


@cache
def _blank_table(kind: type[Record]) -> Table[Any]:
    return vector_table() if kind is VectorRow else HELD.get(kind, Table)()


def write(
    database: sqlite3.Connection,
    changed: Callable[[type[Record]], dict[tuple[str, Any], Change]],
    position: Position,
) -> None:
    """One transaction, which does no harm if it is done twice."""
    rows: list[Sequence[object]] = []
    left: list[Sequence[object]] = []
    taken: list[Sequence[object]] = []
    for kind, number in KINDS.items():
        table = _blank_table(kind)
        for (workspace, key), (record, encoded, before) in changed(kind).items():
            is_resting = bool(table.rests and table.rests(record))
            rows.append((workspace, number, key, is_resting, zlib.crc32(encoded), encoded))
            if table.has_shelved_indexes:
                old, new = table.shelf_places(before) if before else frozenset(), table.shelf_places(record)
                for some, places in ((left, old - new), (taken, new - old)):
                    some += [
                        (workspace, number, n, stored_group(group), rank, key) for n, group, rank in places
                    ]
    with database:
        database.execute("BEGIN")
        for sql, values in ((_PUT, rows), (_UNPLACE, left), (_PLACE, taken)):
            _execute_for_all(database, sql, values)
        database.execute(
            "UPDATE checkpoint SET sequence = ?, digest = ?", [position.sequence, position.digest]
        )


def stored_group(group: object) -> object:
    return NO_GROUP if group is None else group


def drop_receipts(database: sqlite3.Connection, workspaces: list[str], before: datetime) -> None:
    database.execute(
        """DELETE FROM records INDEXED BY by_workspace WHERE workspace IN (SELECT value FROM json_each(?))
        AND resting = 1 AND kind = ? AND json_extract(CAST(row AS TEXT), '$.at') < ?""",
        [msgspec.json.encode(workspaces).decode(), KINDS[Receipt], f"{before:%Y-%m-%dT%H:%M:%S}"],
    )


def _execute_for_all(database: sqlite3.Connection, sql: str, rows: list[Sequence[object]]) -> None:
    """Not `executemany`, which waits for Python's lock after every row. Powers of two keep statements few."""
    start = 0
    while start < len(rows):
        count = min(ROWS_PER_STATEMENT, 1 << (len(rows) - start).bit_length() - 1)
        database.execute(_for_rows(sql, count, len(rows[0])), list(chain(*rows[start : start + count])))
        start += count


@cache
def _for_rows(sql: str, count: int, width: int) -> str:
    return sql.format(rows=", ".join([f"({', '.join('?' * width)})"] * count))
