"""Tables of immutable records, which hold in memory only what is in hand.

Theory of operation
-------------------

Every record of a gateway is on its `Shelf`, a file that is a few seconds behind the log. A table lays its
memory over that: it looks in memory first, and a changed record stays there until the file has it. So a table
gives the same answers however little it holds.

- A new table holds nothing. It can already fold events, which only look records up by their keys.
- The first use of an index *fills* it with the records that are in hand, such as the open tasks.
- Records that *rest*, such as ended tasks, stay on the shelf. An index has them only if it is `shelved`.

Without a shelf, as in a replay of the past, a table just holds all that it is given.
"""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import Struct

from projections.folds.indexes import Index, Lookup, Ordered, Place

RECALLED_MAX = 4096
RECORDS_PER_PAGE = 100
CHANGES_PER_CATCH_UP = 512  # So that no read finds a whole import waiting in an index.


class Record(Struct, frozen=True, gc=False):
    """One row of state. Its first field is its key."""

    table: ClassVar[str]

    @property
    def key(self) -> Any:
        return getattr(self, self.__struct_fields__[0])

    @property
    def due_at(self) -> datetime | None:
        """When the passing of time next changes it."""
        return None


R = TypeVar("R", bound=Record)


class Shelf(Protocol[R]):
    """One workspace's records of one kind, on disk."""

    @property
    def batch(self) -> int:
        """The number of the write that will hold what changes now."""

    def find(self, key: Any) -> R | None: ...

    def pages(self, *, resting: bool) -> Iterator[list[R]]: ...

    def has_resting(self) -> bool: ...

    def placed(self, index: int, group: Any, bound: int | None, falling: bool) -> Iterator[tuple[int, R]]:
        """Resting records with their ranks: from `bound` upward or, if falling, from just below it."""

    def count(self, index: int, group: Any, besides: Collection[Any]) -> int: ...


def always(_: Record) -> bool:
    return True


class Table(Generic[R]):
    def __init__(self, *, rests: Callable[[R], object] | None = None, is_blind: bool = False) -> None:
        """A table `is_blind` if no one needs the record that a write replaces, which saves looking for it."""
        self.rests = rests
        self.held: dict[Any, R] = {}
        self.get: Callable[[Any], R | None] = self.held.get
        self._is_blind = is_blind
        self._indexes: list[Index[R]] = []
        self._shelved: list[Index[R]] = []
        self._shelf: Shelf[R] | None = None
        self._lacks_some = False  # The shelf may have records that memory does not.
        self._filling: Iterator[None] | None = None  # What is left to do, once begun.
        self._is_filled = True
        self._changes = itertools.count(1)
        self._changed_in: dict[Any, int] = {}  # By key, the batch that will put it on the shelf.
        self._recalled: dict[Any, R | None] = {}
        self._counts: dict[tuple[int, Any], int] = {}

    def lay_over(self, shelf: Shelf[R], *, is_new: bool) -> None:
        self._shelf, self._is_filled = shelf, False
        self._set_lacking(not is_new)

    def __getitem__(self, key: Hashable) -> R:
        if (record := self.get(key)) is None:
            raise KeyError(key)
        return record

    def __contains__(self, key: Hashable) -> bool:
        return self.get(key) is not None

    def __bool__(self) -> bool:
        """Unlike `len`, this reads no resting record."""
        self.fill()
        return bool(self.held) or self._lacks_some

    def __len__(self) -> int:
        return sum(1 for _ in self.values()) if self.rests else len(self.fill().held)

    def values(self) -> Iterable[R]:
        """In no order that a reply may depend on. This reads every resting record from the disk."""
        self.fill()
        return (each for page in self.pages() for each in page) if self._lacks_some else self.held.values()

    def pages(self) -> Iterator[list[R]]:
        """As `values`, for a reader that lets others run. It may miss a record that changes meanwhile."""
        keys = list(self.fill().held)
        for start in range(0, len(keys), RECORDS_PER_PAGE):
            yield [self[key] for key in keys[start : start + RECORDS_PER_PAGE]]
        if self._shelf and self._lacks_some:
            given = set(keys)
            for page in self._shelf.pages(resting=True):
                yield [self.held.get(record.key, record) for record in page if record.key not in given]

    def set(self, key: Hashable, record: R | None) -> R | None:
        """Store a record, or with None undo the storing of a new one. Returns the one that was there."""
        old = replaced = self.held.get(key)
        if old is None and self._lacks_some and not self._is_blind and (replaced := self.get(key)):
            self._recount(replaced, -1)
        if record is None:
            del self.held[key]
        else:
            self.held[key] = record
        if self._shelf:
            self._changed_in[key] = self._shelf.batch
        if self._is_filled or self._filling:
            for index in self._indexes:
                index.stale.setdefault(key, old)
            if next(self._changes) % CHANGES_PER_CATCH_UP == 0:
                self._catch_up()
        return replaced

    def lookup(self, values_of: Callable[[R], Iterable[Hashable]], *, shelved: bool = False) -> Lookup[R]:
        self._add(index := Lookup(self, values_of, len(self._shelved) if shelved else None))
        return index

    def ordered(self, places_of: Callable[[R], Iterable[Place]], *, shelved: bool = False) -> Ordered[R]:
        """On the shelf, a group must be a string or None, and a rank a number or a time."""
        self._add(index := Ordered(self, places_of, len(self._shelved) if shelved else None))
        return index

    def _add(self, index: Index[R]) -> None:
        self._indexes.append(index)
        if index.number is not None:
            self._shelved.append(index)

    def fill(self) -> "Table[R]":
        if not self._is_filled:
            for _ in self.fill_in_steps():
                pass
        return self

    def fill_in_steps(self) -> Iterator[None]:
        """The table may change between the steps, and anyone may finish them."""
        while not self._is_filled:
            steps = self._filling = self._filling or self._fill()
            try:
                next(steps, None)
            except Exception:
                self._unfill()
                raise
            yield

    def _fill(self) -> Iterator[None]:
        assert self._shelf
        for index in self._indexes:
            index.load(self.held)
        if self._lacks_some and self.rests is not always:
            for page in self._shelf.pages(resting=False):
                self._load(page)
                yield
        self._set_lacking(bool(self._lacks_some and self.rests and self._shelf.has_resting()))
        self._is_filled, self._filling = True, None

    def _load(self, records: Sequence[R]) -> None:
        keys = map(attrgetter(records[0].__struct_fields__[0]), records)
        new = {key: record for key, record in zip(keys, records, strict=True) if key not in self.held}
        self._catch_up()  # A key that was stored and undone may be among the new.
        for index in self._indexes:
            index.load(new)
        self.held.update(new)

    def _catch_up(self) -> None:
        for index in self._indexes:
            index.catch_up()

    def _unfill(self) -> None:
        self._is_filled, self._filling = False, None
        for index in self._indexes:
            index.clear()
            index.stale.clear()

    def shed(self, written: int, *, wholly: bool) -> None:
        """Let go of the resting records, or of all, that the shelf has by the batch `written`."""
        if not (wholly or self._changed_in or self._recalled):
            return
        safe = [key for key, batch in self._changed_in.items() if batch <= written]
        for key in safe:
            del self._changed_in[key]
        count = len(self.held)
        if wholly:
            self._unfill()
            self._counts.clear()
            self.held = {key: self.held[key] for key in self._changed_in if key in self.held}
        elif self.rests:
            for key in safe:
                if (record := self.held.get(key)) and self.rests(record):
                    del self.held[key]
                    self._recount(record, 1)
                    for index in self._indexes if self._is_filled or self._filling else ():
                        index.stale.setdefault(key, record)
        self._catch_up()
        self._recalled.clear()
        self._set_lacking(self._lacks_some or len(self.held) < count)

    @property
    def is_whole(self) -> bool:
        return not self._lacks_some

    @property
    def has_changes(self) -> bool:
        """Since `shed` last found them written."""
        return bool(self._changed_in)

    def _set_lacking(self, lacks_some: bool) -> None:
        self._lacks_some = lacks_some
        self.get = self._find if lacks_some else self.held.get  # Most reads then cost no call in Python.

    def _find(self, key: Any) -> R | None:
        if (record := self.held.get(key)) is not None or key is None:
            return record
        if key not in self._recalled:
            assert self._shelf
            if len(self._recalled) >= RECALLED_MAX:
                self._recalled.clear()
            self._recalled[key] = self._shelf.find(key)
        return self._recalled[key]

    def shelved(self, index: int | None, group: Any, bound: int | None, falling: bool) -> Iterator[Any]:
        """An index's entries on the shelf, as (rank, key, record), less those that memory overrules."""
        if index is not None and self._shelf and self._lacks_some:
            for rank, record in self._shelf.placed(index, group, bound, falling):
                if (key := record.key) not in self.held:
                    yield rank, key, record

    def count_shelved(self, index: int | None, group: Any) -> int:
        if index is None or not (self._shelf and self._lacks_some):
            return 0
        if (index, group) not in self._counts:
            self._counts[index, group] = self._shelf.count(index, group, self._changed_in)
        return self._counts[index, group]

    def _recount(self, record: R, change: int) -> None:
        for index, group, _ in self.shelf_places(record) if self._counts else ():
            if (index, group) in self._counts:
                self._counts[index, group] += change

    @property
    def has_shelved_indexes(self) -> bool:
        return bool(self._shelved)

    def shelf_places(self, record: R) -> frozenset[tuple[int, Any, int]]:
        """Where the shelf's indexes list a record, as (index, group, rank)."""
        if not (self.rests and self.rests(record)):
            return frozenset()
        numbered = enumerate(self._shelved)
        return frozenset((n, *place) for n, index in numbered for place in index.shelf_places(record))
