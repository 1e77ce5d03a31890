"""Moving rows in and out of DuckDB, in batches that are bounded in bytes.

A count of rows bounds nothing: a tiny event, such as a new tag, can make a row that holds a whole long text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import duckdb
import msgspec
import numpy as np

from eventlog.jetstream.follower import Position
from projections.checkpoint import schema
from projections.folds.table import R, Record

STATEMENT_BYTES = 4 * 2**20

Database = duckdb.DuckDBPyConnection

_encode = msgspec.json.Encoder().encode


@dataclass
class StagedRows:
    """What one table of one workspace has gained, as JSON."""

    keyed: dict[Any, bytes] = field(default_factory=dict)
    replaced: list[Any] = field(default_factory=list)
    appended: list[bytes] = field(default_factory=list)


class Batch:
    """The rows of one transaction."""

    def __init__(self) -> None:
        self._tables: defaultdict[tuple[str, type[Record]], StagedRows] = defaultdict(StagedRows)
        self.size = 0  # In bytes.

    def upsert(self, workspace: str, record: Record, *, replaces: bool) -> None:
        rows, key, row = self._tables[workspace, type(record)], record.key, _row(record)
        if replaces and key not in rows.keyed:
            rows.replaced.append(key)
        self.size += len(row) - len(rows.keyed.get(key, b""))
        rows.keyed[key] = row

    def append(self, workspace: str, record: Record) -> None:
        self._tables[workspace, type(record)].appended.append(row := _row(record))
        self.size += len(row)

    def write(self, database: Database, position: Position) -> None:
        database.begin()
        try:
            for (workspace, kind), staged in self._tables.items():
                if staged.replaced:
                    database.execute(schema.delete_rows(kind), [workspace, _encode(staged.replaced).decode()])
                rows = [*staged.keyed.values(), *staged.appended]
                for part in _parts(list(map(len, rows))):
                    database.execute(
                        schema.insert_rows(kind), [workspace, f"[{b','.join(rows[part]).decode()}]"]
                    )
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
    for workspace, records in scan_together(database, kind, clause, parameters):
        for record in records:
            yield workspace, record


def scan_together(
    database: Database, kind: type[R], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[tuple[str, list[R]]]:
    """As `scan`, but with consecutive records of one workspace in one list."""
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
        for workspace, run in groupby(rows, itemgetter(0)):
            yield workspace, list(map(decode, map(itemgetter(1), run)))


def row_ids(
    database: Database, kind: type[Record], clause: str = "", parameters: Sequence[object] = ()
) -> Iterator[list[int]]:
    """The matching rows' ids, in lists that one statement can take. No text is read to find them."""
    sql = f"SELECT rowid AS row_id, {schema.row_size(kind)} AS size FROM {kind.table} {clause}"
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


def _row(record: Record) -> bytes:
    encoded = _encode(record)
    return b'{"row_bytes":%d,%b' % (len(encoded), encoded[1:])
