"""Whether projections equal a fresh replay of the log. Rows are compared by their digests."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import duckdb
import msgspec

from eventlog.format.chain import CheckedCommit, Damaged
from eventlog.jetstream.follower import Position
from eventlog.jetstream.stream import Stream
from projections.checkpoint.file import SETTINGS, Checkpoint, CheckpointError, NotUsable, more_memory
from projections.checkpoint.rows import Database, scan
from projections.checkpoint.schema import TABLES, EventRow, HeadRow, VectorRow, row_size
from projections.folds.credit import credited
from projections.folds.receipts import Receipt
from projections.folds.state import HELD, State
from projections.folds.table import Record
from projections.replica.replica import Replica

# Receipts are dropped by the clock, and which vectors are kept depends on the gateway's model.
COMPARED = tuple(kind for kind in TABLES if kind not in (Receipt, VectorRow))
DIFFERENCES_NAMED = 10
USUAL_STEP_BYTES_MAX = 128 * 2**20

RowDigest = tuple[str, Any, bytes]  # Its workspace, key and digest.

_sorted_json = msgspec.json.Encoder(order="sorted").encode


@dataclass
class FrozenProjections:
    """Projections as they stood at one position, whatever is written afterwards."""

    position: Position
    tables: Database
    memory: list[tuple[str, list[Record]]] | None = None

    @classmethod
    async def of_replica(cls, replica: Replica) -> Self:
        # Nothing is awaited between this copy and the flush, so both are of one moment.
        memory: list[tuple[str, list[Record]]] = [
            (name, [workspace.head_row(), *_held(workspace.state)])
            for name, workspace in replica.workspaces.items()
            if workspace.sequence
        ]
        return cls(*await replica.checkpoint.read(_freeze), memory)

    @classmethod
    async def of_checkpoint(cls, checkpoint: Checkpoint) -> Self:
        return cls(*await checkpoint.read(_freeze))

    def close(self) -> None:
        self.tables.close()


async def open_checkpoint(path: Path, stream: Stream) -> Checkpoint | None:
    """A stopped gateway's checkpoint, whatever its model. None if that gateway would rebuild it anyway."""
    try:
        with duckdb.connect(path, read_only=True, config=SETTINGS) as database:
            [(identity,)] = database.execute("SELECT identity FROM checkpoint").fetchall()
    except (duckdb.Error, ValueError) as error:
        raise CheckpointError(f"{path.name}: {str(error).splitlines()[0]}") from error
    if not identity.startswith(stream.identity):
        return None
    checkpoint = Checkpoint(path, identity.rsplit(" ", 2)[0], Position)
    try:
        await checkpoint.open()
    except CheckpointError as error:
        await checkpoint.close()
        if checkpoint.is_damaged or not isinstance(error, NotUsable):
            raise
        return None
    return checkpoint


class Replay:
    """The folds alone, with no index and no file."""

    def __init__(self) -> None:
        self._states: dict[str, State] = {}
        self._heads: dict[str, HeadRow] = {}
        self._appended: defaultdict[type[Record], Counter[RowDigest]] = defaultdict(Counter)

    def apply(self, sequence: int, link: CheckedCommit) -> None:
        name = link.commit.workspace
        state = self._states[name] = self._states.get(name) or State(name)
        for stored in link.entries:
            entry = credited(state, stored)
            try:
                changes = state.apply(entry.event, entry.stamp)
            except (KeyError, AssertionError):
                raise Damaged(
                    f"Event {entry.envelope.n} of workspace {name!r} is about a record that is not there."
                ) from None
            self._append(name, EventRow.of(entry))
            for record, _ in changes:
                if type(record) not in state.tables:
                    self._append(name, record)
        for vector in link.commit.vectors:
            self._append(name, VectorRow.of(vector))
        self._heads[name] = HeadRow(name, link.head.n, link.head.hash, sequence, state.at, state.exists)

    def differences(self, frozen: FrozenProjections) -> list[str]:
        """Call it when the replay stands at the position of `frozen`."""
        found = list(self._differences(frozen))
        left_out = len(found) - DIFFERENCES_NAMED
        return found[:DIFFERENCES_NAMED] + ([f"So do {left_out:,} more rows."] if left_out > 0 else [])

    def _differences(self, frozen: FrozenProjections) -> Iterator[str]:
        in_memory: defaultdict[type[Record], list[tuple[str, Record]]] = defaultdict(list)
        for name, records in frozen.memory or ():
            for record in records:
                in_memory[type(record)].append((name, record))
        try:
            for kind in COMPARED:
                expected = self._rows(kind)
                with _memory_to_scan(frozen.tables, kind):
                    found = _counted(scan(frozen.tables, kind))
                yield from _unlike("DuckDB", kind, expected, found)
                if frozen.memory is not None and kind in (*HELD, HeadRow):
                    yield from _unlike("the gateway's memory", kind, expected, _counted(in_memory[kind]))
            strangers = _counted(scan(frozen.tables, VectorRow)) - self._appended[VectorRow]
            yield from _unlike("DuckDB", VectorRow, Counter(), strangers)
        except (duckdb.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            yield f"The DuckDB file cannot be read ({type(error).__name__})."

    def _rows(self, kind: type[Record]) -> Counter[RowDigest]:
        if kind is HeadRow:
            return _counted(self._heads.items())
        if kind not in HELD:
            return self._appended[kind]
        states = self._states.items()
        return _counted((name, record) for name, state in states for record in state.tables[kind].values())

    def _append(self, name: str, record: Record) -> None:
        self._appended[type(record)][_row(name, record)] += 1


def _freeze(database: Database) -> tuple[Position, Database]:
    """The checkpoint's position, and an open transaction in which another thread can read that moment."""
    tables = database.cursor().begin()
    [position] = tables.execute("SELECT sequence, digest FROM checkpoint").fetchall()
    return Position(*position), tables


def _memory_to_scan(tables: Database, kind: type[Record]) -> AbstractContextManager[None]:
    """Asked beforehand, because running out would end the transaction that holds the moment."""
    steps = f"SELECT sum({row_size(kind)}) AS size FROM {kind.table} GROUP BY rowid // 2048"
    [(largest,)] = tables.execute(f"SELECT coalesce(max(size), 0) FROM ({steps})").fetchall()
    return more_memory(tables) if largest > USUAL_STEP_BYTES_MAX else nullcontext()


def _held(state: State) -> Iterator[Record]:
    for table in state.tables.values():
        yield from table.values()


def _row(name: str, record: Record) -> RowDigest:
    # Decoded again, because DuckDB spells embedded JSON in its own way.
    plain = _sorted_json(msgspec.json.decode(msgspec.json.encode(record)))
    return name, record.key, blake2b(plain, digest_size=12).digest()


def _counted(records: Iterable[tuple[str, Record]]) -> Counter[RowDigest]:
    return Counter(_row(name, record) for name, record in records)


def _unlike(
    where: str, kind: type[Record], expected: Counter[RowDigest], found: Counter[RowDigest]
) -> Iterator[str]:
    if dict.__eq__(expected, found):  # Counter's own comparison runs in Python.
        return
    for name, key in dict.fromkeys(row[:2] for row in (expected - found) + (found - expected)):
        yield f"In {where}, {kind.table} row {key!r} of workspace {name!r} differs from a replay."
