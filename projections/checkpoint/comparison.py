"""Whether projections equal a fresh replay of the log. Rows are compared by their digests."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import duckdb
import msgspec
from msgspec.structs import astuple

from eventlog.format.chain import CheckedCommit, Damaged
from eventlog.format.commits import Head
from eventlog.jetstream.follower import Position
from eventlog.jetstream.stream import Stream
from projections.checkpoint.errors import CheckpointError, NotUsable
from projections.checkpoint.file import SETTINGS, Checkpoint, more_memory
from projections.checkpoint.rows import Database, scan
from projections.checkpoint.schema import TABLES, EventRow, Summary, VectorRow
from projections.checkpoint.shelf import ShelfOf, ShelfReader
from projections.checkpoint.shelving import ALL_SUMMARIES
from projections.folds.credit import credited
from projections.folds.receipts import Receipt
from projections.folds.state import HELD, State
from projections.folds.table import R, Record, Table
from projections.replica.replica import Replica
from projections.replica.workspace import Workspace

# Receipts are dropped by the clock, and which vectors are kept depends on the gateway's model.
COMPARED = tuple(kind for kind in HELD if kind is not Receipt)
DIFFERENCES_NAMED = 10
USUAL_STEP_BYTES_MAX = 128 * 2**20

RowDigest = tuple[str, Any, bytes]  # Its workspace, key and digest.

_sorted_json = msgspec.json.Encoder(order="sorted").encode


@dataclass
class InMemory:
    """What a gateway holds of one workspace."""

    place: Summary
    records: list[Record]
    whole: set[type[Record]]  # The kinds of which it takes itself to hold all.


@dataclass
class FrozenProjections:
    """Projections as they stood at one position, whatever is written afterwards."""

    position: Position
    tables: Database
    shelf: ShelfReader | None  # None if a stopped gateway left it behind DuckDB.
    memory: list[InMemory] | None = None

    @classmethod
    async def of_replica(cls, replica: Replica) -> Self:
        # Nothing is awaited between this copy and the flush, so both are of one moment.
        memory = [_in_memory(workspace) for workspace in replica.workspaces.values() if workspace.sequence]
        return replace(await cls.of_checkpoint(replica.checkpoint), memory=memory)

    @classmethod
    async def of_checkpoint(cls, checkpoint: Checkpoint) -> Self:
        def freeze(database: Database) -> tuple[Position, Database, ShelfReader | None]:
            """Open transactions, in which another thread can read this moment."""
            tables = database.cursor().begin()
            [row] = tables.execute("SELECT sequence, digest FROM checkpoint").fetchall()
            return Position(*row), tables, checkpoint.frozen_shelf(Position(*row))

        return cls(*await checkpoint.read(freeze))

    def close(self) -> None:
        self.tables.close()
        if self.shelf:
            self.shelf.close()


def _in_memory(workspace: Workspace) -> InMemory:
    tables = {kind: table for kind, table in workspace.state.tables.items() if kind in COMPARED}
    records = [record for table in tables.values() for record in table.held.values()]
    return InMemory(
        _place(workspace.summary()), records, {k for k, table in tables.items() if table.is_whole}
    )


def _place(summary: Summary) -> Summary:
    """The part that comes from the log alone."""
    return Summary(*astuple(summary)[: Summary.__struct_fields__.index("wakes_at")])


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
        self._heads: dict[str, tuple[Head, int]] = {}  # With their sequences.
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
                if type(record) not in HELD:
                    self._append(name, record)
        for vector in link.commit.vectors:
            self._append(name, VectorRow.of(vector))
        self._heads[name] = link.head, sequence

    def differences(self, frozen: FrozenProjections) -> list[str]:
        """Call it when the replay stands at the position of `frozen`."""
        found = list(self._differences(frozen))
        left_out = len(found) - DIFFERENCES_NAMED
        return found[:DIFFERENCES_NAMED] + ([f"So do {left_out:,} more rows."] if left_out > 0 else [])

    def _differences(self, frozen: FrozenProjections) -> Iterator[str]:
        try:
            for kind in TABLES:
                with _memory_to_scan(frozen.tables, kind):
                    found = _counted(scan(frozen.tables, kind))
                yield from _unlike("DuckDB", kind, self._rows(kind), found)
        except (duckdb.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            yield f"The DuckDB file cannot be read ({type(error).__name__})."
        try:
            yield from self._differences_on(frozen.shelf) if frozen.shelf else ()
        except CheckpointError as error:
            yield f"The shelf cannot be read ({error})."
        if frozen.memory is not None:
            yield from self._differences_in(frozen.memory)

    def _differences_on(self, shelf: ShelfReader) -> Iterator[str]:
        places = [_place(each) for _, each in _shelved(shelf, Summary, [ALL_SUMMARIES])]
        yield from _unlike("the shelf", Summary, self._places(), _counted((p.name, p) for p in places))
        for kind in COMPARED:
            yield from _unlike(
                "the shelf", kind, self._rows(kind), _counted(_shelved(shelf, kind, self._states))
            )
        strangers = _counted(_shelved(shelf, VectorRow, self._states)) - self._appended[VectorRow]
        yield from _unlike("the shelf", VectorRow, Counter(), strangers)

    def _differences_in(self, memory: list[InMemory]) -> Iterator[str]:
        where = "the gateway's memory"
        yield from _unlike(where, Summary, self._places(), _counted((m.place.name, m.place) for m in memory))
        for held in memory:
            name = held.place.name
            for kind in {*held.whole, *map(type, held.records)}:
                table: Table[Record] = self._states.get(name, State(name)).table(kind)
                found = [record for record in held.records if type(record) is kind]
                wanted = table.values() if kind in held.whole else (table.get(each.key) for each in found)
                expected = _counted((name, record) for record in wanted if record)
                yield from _unlike(where, kind, expected, _counted((name, record) for record in found))

    def _places(self) -> Counter[RowDigest]:
        def place(state: State) -> Summary:
            (head, sequence), in_force = self._heads[state.name], state.memories.in_force
            count = sum(map(in_force.count, in_force.groups()))
            return Summary(state.name, head.n, head.hash, sequence, state.at, state.exists, count)

        return _counted((name, place(state)) for name, state in self._states.items())

    def _rows(self, kind: type[Record]) -> Counter[RowDigest]:
        if kind not in HELD:
            return self._appended[kind]
        tables = ((name, state.tables[kind]) for name, state in self._states.items() if kind in state.tables)
        return _counted((name, record) for name, table in tables for record in table.values())

    def _append(self, name: str, record: Record) -> None:
        self._appended[type(record)][_row(name, record)] += 1


def _shelved(shelf: ShelfReader, kind: type[R], workspaces: Iterable[str]) -> Iterator[tuple[str, R]]:
    for name in workspaces:
        for resting in (False, True):
            for page in ShelfOf(shelf, name, kind).pages(resting=resting):
                yield from ((name, record) for record in page)


def _memory_to_scan(tables: Database, kind: type[Record]) -> AbstractContextManager[None]:
    """Asked beforehand, because running out would end the transaction that holds the moment."""
    steps = f"SELECT sum(row_bytes) AS size FROM {kind.table} GROUP BY rowid // 2048"
    [(largest,)] = tables.execute(f"SELECT coalesce(max(size), 0) FROM ({steps})").fetchall()
    return more_memory(tables) if largest > USUAL_STEP_BYTES_MAX else nullcontext()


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
