"""Blanking one record's texts in the log, by copying the log without them."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeVar

from msgspec import Raw
from msgspec.structs import replace

from eventlog.errors import LogError
from eventlog.events.ballots import BallotOpened
from eventlog.events.event import Event
from eventlog.events.memories import MemoryStored, MemoryUpdated
from eventlog.events.messages import MessageSent
from eventlog.events.records import Erased
from eventlog.events.tasks import SEARCH_PREFIX
from eventlog.format.commits import Commit, Entry, Request, decode_commit, decode_event, encode
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.store import Store

DIGESTS_PER_EVENT = 5000  # So that each `Erased` event fits in a commit.

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Blanking:
    """What erasing does to events. A workflow has several `ids`: its own and those of its tasks."""

    workspace: str
    ids: frozenset[str]

    def event(self, event: E) -> E:
        for record_id in self.ids:
            event = event.without_text_of(record_id)
        return self._unquoted(event)

    def commit(self, commit: Commit) -> tuple[Commit, dict[int, str]]:
        """The commit's new form, and the new digest of each event that changed."""
        events, digests, is_owed = [], {}, False
        for entry in map(decode_event, commit.events):
            blank = self.event(entry.event)
            # A command's request, with a hash of its text, rides on its last event, whatever that is about.
            is_owed |= blank != entry.event
            if blank != entry.event or (is_owed and entry.envelope.request):
                events.append(stored := _stored_anew(entry, blank))
                digests[entry.envelope.n] = sha256(stored).hexdigest()
            else:
                events.append(entry.stored)
            is_owed &= entry.envelope.request is None
        vectors = [
            vector for vector in commit.vectors if vector.id.removeprefix(SEARCH_PREFIX) not in self.ids
        ]
        return replace(commit, events=events, vectors=vectors), digests

    def _unquoted(self, event: E) -> E:
        """The event without the words that it quotes from the erased record."""
        if isinstance(event, MemoryStored | MemoryUpdated) and event.sources:
            sources = [
                replace(cited, quote=None) if cited.id in self.ids else cited for cited in event.sources
            ]
            return replace(event, sources=tuple(sources))
        if isinstance(event, BallotOpened) and event.proposal:
            return replace(event, proposal=self._unquoted(event.proposal))
        if isinstance(event, MessageSent) and event.kind == "conflict" and event.about in self.ids:
            return replace(event, message="")  # A conflict's message lists the erased post's files.
        return event


def vouchers(record_id: str, digests: dict[int, str], reason: str | None) -> Iterator[Erased]:
    pairs = list(digests.items())
    for start in range(0, max(len(pairs), 1), DIGESTS_PER_EVENT):
        yield Erased(record_id, dict(pairs[start : start + DIGESTS_PER_EVENT]), reason)


async def settle(store: Store) -> Stream:
    """Clear away what an erase that was cut off left, and return the log."""
    log = await store.log()
    others = [stream for stream in await store.generations() if stream.name != log.name]
    if any(stream.is_usable or stream.log_id != log.log_id for stream in others):
        raise LogError(
            f"Beside {log.name} there is a stream that no erase left. Remove the wrong one by hand."
        )
    for stream in others:
        await store.delete(stream)
    return log


async def copy_blanked(
    store: Store, old: Stream, blanking: Blanking, closing: list[Commit], *, through: int
) -> None:
    """Replace `old`, which must end at the sequence `through`, by a blanked copy that ends with `closing`."""
    await store.supersede(old, _blanked(old, blanking, closing, through), through=through)


async def _blanked(
    old: Stream, blanking: Blanking, closing: list[Commit], through: int
) -> AsyncIterator[bytes]:
    async for message in read_all(old, through=through):
        commit = decode_commit(message.data)
        blank = blanking.commit(commit)[0] if commit.workspace == blanking.workspace else commit
        if blank == commit:
            yield message.data
        elif blank.events or blank.vectors:
            yield encode(blank)
    for commit in closing:
        yield encode(commit)


def _stored_anew(entry: Entry, blank: Event) -> Raw:
    # The request's id stays, so that a late retry cannot store the text again. Its hash and reply go.
    request = entry.envelope.request and Request(entry.envelope.request.id, hash="")
    envelope = replace(
        entry.envelope, salt="", data=Raw(encode(blank)), request=request, erased=entry.digest.hex()
    )
    return Raw(encode(envelope))
