"""Moving rows in and out of DuckDB, in batches that are bounded in bytes.

A count of rows bounds nothing: a tiny event, such as a new tag, can make a row that holds a whole long text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import msgspec
import numpy as np

from eventlog.jetstream.follower import Position
from projections.checkpoint import schema
from projections.checkpoint.shelving import Change
from projections.folds.table import R, Record

STATEMENT_BYTES = 4 * 2**20

Database = duckdb.DuckDBPyConnection

_encode = msgspec.json.Encoder().encode


class Batch:
    """What some commits have changed, in any number of workspaces."""

    def __init__(self) -> None:
        self._changed: defaultdict[type[Record], dict[tuple[str, Any], Change]] = defaultdict(dict)
        self._appended: defaultdict[type[Record], list[tuple[str, bytes]]] = defaultdict(list)
        self.size = 0  # In bytes.

    def put(self, workspace: str, record: Record, replaced: Record | None) -> None:
        changes, key = self._changed[type(record)], (workspace, record.key)
        if earlier := changes.get(key):
            # Encoded again only when written. It has grown by no more than its events, which are counted.
            changes[key] = record, b"", earlier[2]
        else:
            changes[key] = record, (encoded := _encode(record)), replaced
            self.size += len(encoded)

    def changed(self, kind: type[Record]) -> dict[tuple[str, Any], Change]:
        """By workspace and key."""
        changes = self._changed[kind]
        for key, (record, encoded, replaced) in changes.items():
            if not encoded:
                changes[key] = record, _encode(record), replaced
        return changes

    def append(self, workspace: str, record: Record) -> None:
        self._appended[type(record)].append((workspace, encoded := _encode(record)))
        self.size += len(encoded)

    def write(self, database: Database, position: Position) -> None:
        """A few statements for each table, however many workspaces there are."""
        database.begin()
        try:
            for kind in schema.TABLES:
                changes = self.changed(kind)
                if gone := [
                    {"workspace": at[0], "key": at[1]} for at, change in changes.items() if change[2]
                ]:
                    database.execute(schema.delete_rows(kind), [_encode(gone).decode()])
                records = [*((at[0], change[1]) for at, change in changes.items()), *self._appended[kind]]
                rows = [_row(workspace, encoded) for workspace, encoded in records]
                for part in _parts(list(map(len, rows))):
                    database.execute(schema.insert_rows(kind), [f"[{b','.join(rows[part]).decode()}]"])
            database.execute(
                "UPDATE checkpoint SET sequence = ?, digest = ?", [position.sequence, position.digest]
            )
        except BaseException:
            database.rollback()
            raise
        database.commit()


def scan(
    database: Database, kind: type[R], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[tuple[str, R]]:
    """Each matching row's workspace and record."""
    decode = msgspec.json.Decoder(kind).decode
    for ids in row_ids(database, kind, clause, parameters):
        first, last = min(ids), max(ids)
        wanted = f"rowid BETWEEN {first} AND {last}"
        if clause and last - first >= len(ids):
            wanted += f" AND rowid IN (SELECT unnest(from_json('{ids}', '[\"BIGINT\"]')))"
        rows = database.execute(f"{schema.select_rows(kind)} WHERE {wanted}").fetchall()
        if clause:  # It may have asked for an order.
            by_id = {row[2]: row for row in rows}
            rows = [by_id[row_id] for row_id in ids]
        for workspace, encoded, _ in rows:
            yield workspace, decode(encoded)


def row_ids(
    database: Database, kind: type[Record], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[list[int]]:
    """The matching rows' ids, in lists that one statement can take. No text is read to find them."""
    sql = f"SELECT rowid AS row_id, row_bytes AS size FROM {kind.table} {clause}"
    found: dict[str, Any] = database.execute(sql, parameters).fetchnumpy()
    for part in _parts(found["size"]):
        yield found["row_id"][part].tolist()


def _parts(sizes: Sequence[int]) -> Iterator[slice]:
    """Runs of rows, each of `STATEMENT_BYTES` and at most one row more."""
    ends, start = np.cumsum(sizes), 0
    while start < len(ends):
        end = int(np.searchsorted(ends, ends[start] + STATEMENT_BYTES, side="right"))
        yield slice(start, end)
        start = end


def _row(workspace: str, encoded: bytes) -> bytes:
    return b'{"workspace":%b,"row_bytes":%d,%b' % (_encode(workspace), len(encoded), encoded[1:])
