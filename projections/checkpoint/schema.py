"""DuckDB's tables, derived from the records' own types so that no column is declared twice."""

from datetime import datetime
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, inspect

from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.event import Event
from eventlog.format.commits import Entry, Vector
from projections.folds.state import ARCHIVED, HELD
from projections.folds.table import Record


class EventRow(Record, frozen=True):
    table = "events"

    n: int
    type: str
    at: datetime
    by: str
    verified: bool
    subject: str | None
    data: Raw
    bookkeeping: bool
    private_to: str | None
    request: Raw
    ballot_n: int | None

    @property
    def event(self) -> Event:
        return msgspec.json.decode(self.data, type=EVENT_TYPES[self.type])

    @classmethod
    def of(cls, entry: Entry) -> "EventRow":
        stored, event = entry.envelope, entry.event
        request: Any = stored.request  # Encoded along with the row.
        return cls(
            *(stored.n, stored.type, stored.at, stored.by, stored.verified, event.subject),
            *(stored.data, event.bookkeeping, stored.private_to, request, stored.ballot_n),
        )


class VectorRow(Record, frozen=True):
    table = "vectors"

    name: str
    id: str
    model: str
    digest: str
    data: bytes

    @classmethod
    def of(cls, vector: Vector) -> "VectorRow":
        return cls(cls.name_of(vector.id, vector.model), vector.id, vector.model, vector.digest, vector.data)

    @staticmethod
    def name_of(record_id: str, model: str) -> str:
        """A record may have a vector from each of two models, so both name the row."""
        return f"{record_id}\n{model}"


class Summary(Record, frozen=True):
    """All that a gateway knows of a workspace without loading it."""

    table = "summaries"

    name: str
    n: int
    hash: str
    sequence: int
    at: datetime
    exists: bool
    memories: int = 0  # In force.
    # The rest depends on the gateway as well as on the log.
    wakes_at: datetime | None = None  # No lease or ballot runs out before this.
    search_mark: str = ""  # The id of the last commit that changed what search finds.
    unembedded: int = 0
    is_multilingual: bool = False


# No query of the past or of a caller reads these, so only the shelf has them.
_UNQUERIED = {
    *("memory_changes", "rule_marks", "delta_positions", "inbox_marks", "workflow_names", "dismissals"),
    *("settings", "brain", "tokens", "sessions", "receipts"),
}
TABLES: tuple[type[Record], ...] = (
    EventRow,
    *(kind for kind in HELD if kind.table not in _UNQUERIED),
    *ARCHIVED,
)

_SCALARS: dict[type, str] = {
    inspect.StrType: "VARCHAR",
    inspect.LiteralType: "VARCHAR",
    inspect.IntType: "BIGINT",
    inspect.BoolType: "BOOLEAN",
    inspect.DateTimeType: "TIMESTAMP",  # In UTC.
}


@cache
def columns(kind: type[Record]) -> dict[str, str]:
    """Each field's SQL type. Every table also has a `workspace` column."""
    return {field.name: _sql_type(inspect.type_info(field.type)) for field in msgspec.structs.fields(kind)}


def _sql_type(info: inspect.Type) -> str:
    if isinstance(info, inspect.UnionType):
        return _sql_type(next(option for option in info.types if not isinstance(option, inspect.NoneType)))
    if isinstance(info, inspect.VarTupleType) and isinstance(info.item_type, inspect.StrType):
        return "VARCHAR[]"
    return _SCALARS.get(type(info), "JSON")


def _stored_columns(kind: type[Record]) -> dict[str, str]:
    """A row carries its size, so that no text need be read to bound a statement."""
    return {"workspace": "VARCHAR", **columns(kind), "row_bytes": "INTEGER"}


@cache
def create_table(kind: type[Record]) -> str:
    listed = ", ".join(f'"{name}" {sql_type}' for name, sql_type in _stored_columns(kind).items())
    return f"CREATE TABLE {kind.table} ({listed})"


@cache
def insert_rows(kind: type[Record]) -> str:
    """Takes a JSON array of rows: a hundred times faster than `executemany`."""
    shape = {
        name: ["VARCHAR"] if sql_type == "VARCHAR[]" else sql_type
        for name, sql_type in _stored_columns(kind).items()
    }
    rows = f"SELECT unnest(from_json($1, '{msgspec.json.encode([shape]).decode()}')) AS record"
    return f"INSERT INTO {kind.table} SELECT unnest(record) FROM ({rows})"


@cache
def delete_rows(kind: type[Record]) -> str:
    """Takes a JSON array of each row's `workspace` and `key`."""
    key, sql_type = next(iter(columns(kind).items()))
    keys = f"""SELECT unnest(from_json($1, '[{{"workspace": "VARCHAR", "key": "{sql_type}"}}]')) AS gone"""
    return f"""DELETE FROM {kind.table} USING ({keys})
        WHERE workspace = gone.workspace AND "{key}" = gone.key"""


@cache
def select_rows(kind: type[Record]) -> str:
    """Gives each row's workspace, its record as JSON, and its id."""
    fields = ", ".join(
        f"""'{name}': "{name}"::VARCHAR || 'Z'""" if sql_type == "TIMESTAMP" else f"""'{name}': "{name}\""""
        for name, sql_type in columns(kind).items()
    )
    return f"SELECT workspace, to_json({{{fields}}})::VARCHAR, rowid FROM {kind.table}"
