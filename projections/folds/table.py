"""In-memory tables of immutable records, with the indexes that keep hot reads independent of their size."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, ValuesView
from operator import attrgetter
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import Struct
from sortedcontainers import SortedList


class Record(Struct, frozen=True, gc=False):
    """One row of state. Its first field is its key."""

    table: ClassVar[str]

    @property
    def key(self) -> Any:
        return getattr(self, self.__struct_fields__[0])


R = TypeVar("R", bound=Record)


class Index(Protocol):
    def move(self, key: Any, old: Any, new: Any) -> None: ...

    def load(self, records: Mapping[Any, Any]) -> None: ...


class Table(Generic[R]):
    def __init__(self) -> None:
        self._records: dict[Any, R] = {}
        self._indexes: list[Index] = []
        self.get = self._records.get

    def __getitem__(self, key: Hashable) -> R:
        return self._records[key]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._records

    def __len__(self) -> int:
        return len(self._records)

    def values(self) -> ValuesView[R]:
        """In no order that a reply may depend on: a restart changes it."""
        return self._records.values()

    def set(self, key: Hashable, record: R | None) -> R | None:
        """Store a record, or with None remove one. Returns the one that was there."""
        old = self._records.get(key)
        if record is None:
            del self._records[key]
        else:
            self._records[key] = record
        for index in self._indexes:
            index.move(key, old, record)
        return old

    def load(self, records: Sequence[R]) -> None:
        """Store many records whose keys are all new, faster than `set` would."""
        if records:
            keyed = dict(zip(map(attrgetter(records[0].__struct_fields__[0]), records), records, strict=True))
            self._records.update(keyed)
            for index in self._indexes:
                index.load(keyed)

    def lookup(self, values_of: Callable[[R], Iterable[Hashable]]) -> "Lookup[R]":
        self._indexes.append(index := Lookup(self, values_of))
        return index

    def ordered(self, places_of: Callable[[R], Iterable[tuple[Hashable, Any]]]) -> "Ordered[R]":
        self._indexes.append(index := Ordered(self, places_of))
        return index


class Lookup(Generic[R]):
    """Finds records by any of the values that `values_of` gives for them."""

    def __init__(self, table: Table[R], values_of: Callable[[R], Iterable[Hashable]]) -> None:
        self._table = table
        self._values_of = values_of
        # Most values belong to one record, and a set for each would outweigh the records themselves.
        self._keys: dict[Hashable, Any] = {}

    def __call__(self, value: Hashable) -> list[R]:
        keys = self._keys.get(value)
        if keys is None:
            return []
        return [self._table[key] for key in (sorted(keys) if type(keys) is set else (keys,))]

    def move(self, key: Hashable, old: R | None, new: R | None) -> None:
        for value in self._values_of(old) if old else ():
            keys = self._keys.get(value)
            if type(keys) is set and len(keys) > 1:
                keys.discard(key)
            elif keys == key or keys == {key}:
                del self._keys[value]
        for value in self._values_of(new) if new else ():
            self._add(value, key)

    def load(self, records: Mapping[Any, R]) -> None:
        for key, values in zip(records, map(self._values_of, records.values()), strict=True):
            for value in values:
                self._add(value, key)

    def _add(self, value: Hashable, key: Hashable) -> None:
        keys = self._keys.setdefault(value, key)
        if type(keys) is set:
            keys.add(key)
        elif keys != key:
            self._keys[value] = {keys, key}


class Ordered(Generic[R]):
    """Keeps records in order within groups. `places_of` gives a record's distinct (group, rank) pairs."""

    def __init__(self, table: Table[R], places_of: Callable[[R], Iterable[tuple[Hashable, Any]]]) -> None:
        self._table = table
        self._places_of = places_of
        self._groups: dict[Hashable, SortedList[tuple[Any, ...]]] = {}

    def groups(self) -> list[Any]:
        return list(self._groups)

    def count(self, group: Hashable = None) -> int:
        return len(self._groups.get(group, ()))

    def first(self, group: Hashable = None) -> R | None:
        return self._table[self._groups[group][0][1]] if group in self._groups else None

    def last(self, group: Hashable = None) -> R | None:
        return self._table[self._groups[group][-1][1]] if group in self._groups else None

    def rising(self, group: Hashable = None, *, start: Any = None) -> Iterator[R]:
        """From the rank `start` upward. Finish with the iterator before the table changes."""
        if group in self._groups:
            for _, key in self._groups[group].irange(None if start is None else (start,)):
                yield self._table[key]

    def rising_from(self, is_reached: Callable[[R], bool], group: Hashable = None) -> Iterator[R]:
        """From the first record that passes a test, which every later record must pass too."""
        if places := self._groups.get(group):
            start = bisect_left(places, True, key=lambda place: is_reached(self._table[place[1]]))
            for _, key in places.islice(start):
                yield self._table[key]

    def falling(self, group: Hashable = None, *, below: Any = None) -> Iterator[R]:
        if group in self._groups:
            for _, key in self._groups[group].irange(None, None if below is None else (below,), reverse=True):
                yield self._table[key]

    def load(self, records: Mapping[Any, R]) -> None:
        added = defaultdict(list)
        for key, record in records.items():
            for group, rank in self._places_of(record):
                added[group].append((rank, key))
        for group, places in added.items():
            self._groups.setdefault(group, SortedList()).update(places)

    def move(self, key: Hashable, old: R | None, new: R | None) -> None:
        before = self._places_of(old) if old else ()
        after = self._places_of(new) if new else ()
        if before == after:
            return
        for group, rank in before:
            self._groups[group].remove((rank, key))
            if not self._groups[group]:
                del self._groups[group]
        for group, rank in after:
            if group not in self._groups:
                self._groups[group] = SortedList()
            self._groups[group].add((rank, key))
