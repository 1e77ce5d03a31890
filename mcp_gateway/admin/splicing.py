"""Putting a copy's events back into a log that has lost them.

A lost event goes back under its own number, which is a gap, a placeholder, or past the log's end. So fencing
tokens and cursors mean what they did, and whatever was written since the loss comes after it. Where another
event has taken that number, the lost one goes to the end, unless its record has been changed since.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256

from msgspec import Raw
from msgspec.structs import replace

from eventlog.events.event import Event
from eventlog.events.records import Erased
from eventlog.format.chain import Damaged
from eventlog.format.commits import (
    COMMIT_BYTES_MAX,
    Commit,
    Entry,
    Head,
    Stamp,
    decode_commit,
    decode_event,
    encode,
    encode_event,
    extend,
    new_commit,
)
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.outline import PLACEHOLDER
from projections.checkpoint.copies import CopiedEvent
from projections.folds.agents import FLEETLOG
from projections.folds.state import State

Lookup = Callable[[str, int], CopiedEvent | None]  # A lost event, by its workspace and number.


@dataclass
class Tally:
    recovered: int = 0
    without_copy: int = 0
    left_over: int = 0
    erase_again: set[str] = field(default_factory=set)  # Ids whose erase came back to a log from before it.


@dataclass
class Splice:
    log: Stream
    lost: Lookup
    last_n: dict[str, int]  # How far the copy goes in each workspace.
    leave_over: Callable[[str, Raw], None]  # Takes the workspace and an event that has no place.
    tally: Tally = field(default_factory=Tally)

    async def commits(self, *, through: int) -> AsyncIterator[bytes]:
        workspaces = {name: _Workspace(name, self) for name in self.last_n}
        async for message in read_all(self.log, through=through):
            commit = decode_commit(message.data)
            if commit.workspace not in workspaces:
                workspaces[commit.workspace] = _Workspace(commit.workspace, self)
            for data in workspaces[commit.workspace].take(commit):
                yield data
        for workspace in workspaces.values():
            for data in workspace.finish():
                yield data


class _Workspace:
    def __init__(self, name: str, splice: Splice) -> None:
        self._name = name
        self._splice = splice
        self._state = State(name)
        self._old_head = self._head = Head()
        self._displaced: list[int] = []  # The numbers of lost events that must go to the end.
        self._displaced_subjects: set[str | None] = set()
        self._changed_since: set[str | None] = set()
        self._blanked: dict[int, tuple[str, str]] = {}  # Each blanked event's subject and digest.
        self._vouched: dict[int, str] = {}
        self._not_in_log: set[int] = set()

    def take(self, commit: Commit) -> Iterator[bytes]:
        if entries := [decode_event(stored) for stored in commit.events]:
            before = Head(entries[0].envelope.n - 1, commit.prev_hash)
            if before.n <= self._old_head.n and before != self._old_head:
                raise Damaged(
                    f"Workspace {self._name!r} was changed before event {before.n + 1}, which is no loss "
                    "that can be made good. Restore a backup."
                )
            self._old_head = extend(before, entries)
            yield from self._packed(self._lost_through(before.n))
        yield from self._packed(map(self._in_place_of, entries), like=commit)

    def finish(self) -> Iterator[bytes]:
        yield from self._packed(self._lost_through(self._splice.last_n.get(self._name, 0)))
        yield from self._packed(self._at_the_end())

    def _in_place_of(self, entry: Entry) -> Raw:
        n, event = entry.envelope.n, entry.event
        if event == PLACEHOLDER:
            return self._lost(n)
        if lost := self._splice.lost(self._name, n):
            self._displace(lost)
        if self._displaced:
            self._changed_since.add(event.subject)
        if not self._fits(event, entry.stamp):
            self._leave_over(entry.stored)
            return self._placeholder()
        if entry.envelope.erased:
            self._blanked[n] = event.subject or "", sha256(entry.stored).hexdigest()
        vouching = self._vouching(event)
        return entry.stored if vouching == event else encode_event(vouching, entry.stamp)

    def _lost_through(self, last: int) -> Iterator[Raw]:
        return map(self._lost, range(self._state.n + 1, last + 1))

    def _lost(self, n: int) -> Raw:
        self._not_in_log.add(n)
        if not (lost := self._splice.lost(self._name, n)):
            self._splice.tally.without_copy += 1
        elif lost.event.subject not in self._displaced_subjects and (stored := self._put_back(lost)):
            return stored
        else:
            self._displace(lost)
        return self._placeholder()

    def _at_the_end(self) -> Iterator[Raw]:
        for n in self._displaced:
            lost = self._splice.lost(self._name, n)
            assert lost
            # A claim under a new number would have a fencing token that its holder was never given.
            may_move = lost.event.subject_kind != "topic" and lost.event.subject not in self._changed_since
            if may_move and (stored := self._put_back(lost)):
                yield stored
            else:
                self._leave_over(encode_event(lost.event, lost.stamp))
        for n, (subject, digest) in self._blanked.items():
            if self._vouched.get(n) != digest:  # The record of the erase was among the lost.
                yield self._written(Erased(subject, {n: digest}))

    def _put_back(self, lost: CopiedEvent) -> Raw | None:
        stamp = replace(lost.stamp, n=self._state.n + 1, at=max(lost.stamp.at, self._state.at))
        if not self._fits(lost.event, stamp):
            return None
        self._splice.tally.recovered += not lost.event.bookkeeping
        return encode_event(self._vouching(lost.event), stamp, lost.request)

    def _displace(self, lost: CopiedEvent) -> None:
        if not lost.event.bookkeeping:
            self._displaced.append(lost.stamp.n)
            self._displaced_subjects |= {lost.event.subject} - {None}

    def _vouching(self, event: Event) -> Event:
        """An erase vouches only for the blanked events that the log still has: a copy keeps no digests."""
        if not isinstance(event, Erased):
            return event
        digests = {n: digest for n, digest in event.digests.items() if n in self._blanked}
        self._vouched |= digests
        if event.digests.keys() - digests.keys() - self._not_in_log:
            self._splice.tally.erase_again.add(event.id)
        return replace(event, digests=digests)

    def _fits(self, event: Event, stamp: Stamp) -> bool:
        try:
            self._state.apply(event, stamp)
        except (KeyError, AssertionError):  # It is about a record that is not there.
            return False
        return True

    def _placeholder(self) -> Raw:
        return self._written(PLACEHOLDER)

    def _written(self, event: Event) -> Raw:
        self._state.apply(event, stamp := Stamp(self._state.n + 1, self._state.at, FLEETLOG))
        return encode_event(event, stamp)

    def _leave_over(self, stored: Raw) -> None:
        self._splice.tally.left_over += 1
        self._splice.leave_over(self._name, stored)

    def _packed(self, events: Iterable[Raw], like: Commit | None = None) -> Iterator[bytes]:
        """The events in commits that fit. The last is `like`, with its id and its vectors."""
        batch: list[Raw] = []
        size = len(encode(like.vectors)) if like else 0
        for stored in events:
            if batch and size + len(stored) > COMMIT_BYTES_MAX:
                yield self._commit(batch, None)
                size -= sum(map(len, batch))
                batch = []
            batch.append(stored)
            size += len(stored)
        if batch or (like and like.vectors):
            yield self._commit(batch, like)

    def _commit(self, events: list[Raw], like: Commit | None) -> bytes:
        commit = new_commit(self._splice.log.log_id, self._name, self._head, events, [])
        self._head = extend(self._head, map(decode_event, events))
        return encode(replace(commit, id=like.id, vectors=like.vectors) if like else commit)
