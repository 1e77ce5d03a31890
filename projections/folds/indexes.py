"""A table's indexes, which keep hot reads independent of its size."""

import heapq
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar, cast

from sortedcontainers import SortedList

R = TypeVar("R")
Place = tuple[Hashable, Any]  # A group, and a rank in it.

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class Indexed(Protocol[R]):
    """What an index needs of its table."""

    held: dict[Any, R]

    def fill(self) -> object: ...

    def shelved(self, index: int | None, group: Any, bound: int | None, falling: bool) -> Iterator[Any]: ...

    def count_shelved(self, index: int | None, group: Any) -> int: ...


class Index(ABC, Generic[R]):
    """It takes in its table's changes only when it is read. Most are undone or changed again by then."""

    def __init__(self, table: Indexed[R], number: int | None) -> None:
        self.number = number  # Among its table's shelved indexes, if it is one.
        self.stale: dict[Any, R | None] = {}  # The keys that have changed, each with the record as indexed.
        self._table = table

    def catch_up(self) -> None:
        if self.stale:
            held = self._table.held
            for key, old in self.stale.items():
                if (new := held.get(key)) is not old:
                    self._move(key, old, new)
            self.stale.clear()

    def _prepare(self) -> None:
        self._table.fill()
        self.catch_up()

    @abstractmethod
    def _move(self, key: Hashable, old: R | None, new: R | None) -> None: ...

    @abstractmethod
    def load(self, records: Mapping[Any, R]) -> None:
        """Take in records that it has no form of, faster than by changes."""

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def shelf_places(self, record: R) -> Iterable[tuple[Hashable, int]]: ...


class Lookup(Index[R]):
    """Finds records by any of the values that `values_of` gives for them."""

    def __init__(
        self, table: Indexed[R], values_of: Callable[[R], Iterable[Hashable]], number: int | None
    ) -> None:
        super().__init__(table, number)
        self._values_of = values_of
        # Most values belong to one record, and a set for each would outweigh the records themselves.
        self._keys: dict[Hashable, Any] = {}

    def __call__(self, value: Hashable) -> list[R]:
        """In the order of their keys."""
        held = self.in_memory(value)
        if self.number is None or not (shelved := list(self._table.shelved(self.number, value, None, False))):
            return held
        return sorted([*held, *(record for _, _, record in shelved)], key=attrgetter("key"))

    def in_memory(self, value: Hashable) -> list[R]:
        """All that do not rest, and maybe some that do."""
        self._prepare()
        keys = self._keys.get(value)
        if keys is None:
            return []
        return [self._table.held[key] for key in (sorted(keys) if type(keys) is set else (keys,))]

    def _move(self, key: Hashable, old: R | None, new: R | None) -> None:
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

    def clear(self) -> None:
        self._keys = {}

    def shelf_places(self, record: R) -> Iterable[tuple[Hashable, int]]:
        return ((value, 0) for value in self._values_of(record))

    def _add(self, value: Hashable, key: Hashable) -> None:
        keys = self._keys.setdefault(value, key)
        if type(keys) is set:
            keys.add(key)
        elif keys != key:
            self._keys[value] = {keys, key}


class Ordered(Index[R]):
    """Keeps records in order within groups. `places_of` gives a record's distinct (group, rank) pairs.

    Finish with an iterator before the table changes.
    """

    def __init__(
        self, table: Indexed[R], places_of: Callable[[R], Iterable[Place]], number: int | None
    ) -> None:
        super().__init__(table, number)
        self._places_of = places_of
        self._groups: dict[Hashable, SortedList[tuple[Any, ...]]] = {}

    def groups(self) -> list[Any]:
        assert self.number is None, "The shelf does not list groups."
        self._prepare()
        return list(self._groups)

    def count(self, group: Hashable = None) -> int:
        self._prepare()
        return len(self._groups.get(group, ())) + self._table.count_shelved(self.number, group)

    def first(self, group: Hashable = None) -> R | None:
        return self._end(group, 0) if self.number is None else next(self.rising(group), None)

    def last(self, group: Hashable = None) -> R | None:
        return self._end(group, -1) if self.number is None else next(self.falling(group), None)

    def _end(self, group: Hashable, end: int) -> R | None:
        self._prepare()
        return self._table.held[self._groups[group][end][1]] if group in self._groups else None

    def rising(self, group: Hashable = None, *, start: Any = None) -> Iterator[R]:
        """From the rank `start` upward."""
        return self._walk(group, start, falling=False)

    def falling(self, group: Hashable = None, *, below: Any = None) -> Iterator[R]:
        return self._walk(group, below, falling=True)

    def _walk(self, group: Hashable, bound: Any, *, falling: bool) -> Iterator[R]:
        self._prepare()
        held, places = self._table.held, cast(Iterator[Any], ())
        if group in self._groups:
            edge = None if bound is None else (bound,)
            least, most = (None, edge) if falling else (edge, None)
            places = self._groups[group].irange(least, most, reverse=falling)
        if self.number is not None:
            shelved = self._table.shelved(self.number, group, bound and _as_number(bound), falling)
            if first := next(shelved, None):
                in_memory = ((_as_number(rank), key, held[key]) for rank, key in places)
                for _, _, record in heapq.merge(in_memory, chain([first], shelved), reverse=falling):
                    yield record
                return
        for _, key in places:
            yield held[key]

    def rising_from(self, is_reached: Callable[[R], bool], group: Hashable = None) -> Iterator[R]:
        """From the first record that passes a test, which every later record must pass too."""
        assert self.number is None, "The shelf cannot be halved by position."
        self._prepare()
        if places := self._groups.get(group):
            held = self._table.held
            for _, key in places.islice(bisect_left(places, True, key=lambda at: is_reached(held[at[1]]))):
                yield held[key]

    def load(self, records: Mapping[Any, R]) -> None:
        added = defaultdict(list)
        for key, record in records.items():
            for group, rank in self._places_of(record):
                added[group].append((rank, key))
        for group, places in added.items():
            self._groups.setdefault(group, SortedList()).update(places)

    def _move(self, key: Hashable, old: R | None, new: R | None) -> None:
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

    def clear(self) -> None:
        self._groups = {}

    def shelf_places(self, record: R) -> Iterable[tuple[Hashable, int]]:
        return ((group, _as_number(rank)) for group, rank in self._places_of(record))


def _as_number(rank: datetime | int) -> int:
    return rank if isinstance(rank, int) else (rank - _EPOCH) // _MICROSECOND
