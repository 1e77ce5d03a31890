"""The stored format: commits, the events inside them, and the hash chain over those events."""

import os
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256

import msgspec
from msgspec import Raw, Struct

from eventlog.errors import Unreadable
from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.event import Event, Stored

FORMAT = 1
GENESIS = "0" * 64
# NATS closes the connection on a message over 1 MiB, and nats-py's own check forgets the headers.
COMMIT_BYTES_MAX = 900 * 1024


class Request(Stored, frozen=True, gc=False):
    """What lets any gateway answer a retry: the caller's id, a hash of its arguments, and the reply."""

    id: str
    hash: str
    reply: Raw = Raw(b"null")
    warnings: tuple[str, ...] = ()


class Envelope(Stored, frozen=True, gc=False):
    """An event as it is stored."""

    n: int
    type: str
    at: datetime
    by: str
    verified: bool
    salt: str  # Keeps an erased text from being guessed from its digest.
    data: Raw
    request: Request | None = None
    private_to: str | None = None
    erased: str | None = None  # The digest that the event had before it was blanked.
    ballot_n: int | None = None  # The ballot that put this change into effect. `by` is who proposed it.


class Stamp(Struct, frozen=True, gc=False):
    """An event's place in its workspace, its time and its agent."""

    n: int
    at: datetime
    by: str
    verified: bool = False
    ballot_n: int | None = None


class Vector(Stored, frozen=True, gc=False):
    """A cached embedding of the text that `digest` names. It rides outside the chain."""

    id: str
    digest: str
    model: str
    chunker: str
    data: bytes


class Commit(Stored, frozen=True):
    format: int
    log_id: str
    workspace: str
    id: str
    prev_hash: str
    events: list[Raw]
    vectors: list[Vector]


class Head(Struct, frozen=True, gc=False):
    """The end of a workspace's chain."""

    n: int = 0
    hash: str = GENESIS


class Entry(Struct, frozen=True, gc=False):
    """An event read back: its stored bytes, and what they say."""

    stored: Raw
    envelope: Envelope
    event: Event

    @property
    def stamp(self) -> Stamp:
        stored = self.envelope
        return Stamp(stored.n, stored.at, stored.by, stored.verified, stored.ballot_n)

    @property
    def digest(self) -> bytes:
        """What the chain holds for this event."""
        erased = self.envelope.erased
        return bytes.fromhex(erased) if erased else sha256(self.stored).digest()


encode = msgspec.json.Encoder().encode
_commits = msgspec.json.Decoder(Commit)
_envelopes = msgspec.json.Decoder(Envelope)
_events = {tag: msgspec.json.Decoder(kind) for tag, kind in EVENT_TYPES.items()}


def encode_event(event: Event, stamp: Stamp, request: Request | None = None) -> Raw:
    salt, data = os.urandom(12).hex(), Raw(encode(event))
    envelope = Envelope(
        stamp.n,
        event.tag,
        stamp.at,
        stamp.by,
        stamp.verified,
        salt,
        data,
        request,
        event.private_to,
        ballot_n=stamp.ballot_n,
    )
    return Raw(encode(envelope))


def new_commit(log_id: str, workspace: str, head: Head, events: list[Raw], vectors: list[Vector]) -> Commit:
    return Commit(FORMAT, log_id, workspace, os.urandom(12).hex(), head.hash, events, vectors)


def decode_commit(data: bytes) -> Commit:
    try:
        commit = _commits.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _unreadable("a commit", error) from None
    if commit.format > FORMAT:
        raise _unreadable("a commit", f"format {commit.format}")
    return commit


def decode_event(stored: Raw) -> Entry:
    try:
        envelope = _envelopes.decode(stored)
        if envelope.type not in _events:
            raise _unreadable(f"event {envelope.n}", f"unknown type {envelope.type!r}")
        return Entry(stored, envelope, _events[envelope.type].decode(envelope.data))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _unreadable("an event", error) from None


def extend(head: Head, entries: Iterable[Entry]) -> Head:
    n, link = head.n, bytes.fromhex(head.hash)
    for entry in entries:
        n += 1
        if entry.envelope.n != n:
            raise Unreadable(
                f"Event {entry.envelope.n} stands where event {n} should. Run `fleetlog verify`."
            )
        link = sha256(link + entry.digest).digest()
    return Head(n, link.hex())


def read_after(head: Head, commit: Commit) -> tuple[list[Entry], Head]:
    """A commit's events and the new head, if the commit goes on from `head`."""
    if commit.prev_hash != head.hash:
        raise Unreadable(
            f"The hash chain of workspace {commit.workspace!r} breaks after event {head.n}. "
            "Run `fleetlog verify`, and then `fleetlog recover`, or restore a backup."
        )
    entries = [decode_event(stored) for stored in commit.events]
    return entries, extend(head, entries)


def _unreadable(what: str, cause: object) -> Unreadable:
    return Unreadable(
        f"This fleetlog cannot read {what} in the log ({cause}). If a later release wrote it, upgrade; "
        "otherwise run `fleetlog verify`."
    )
