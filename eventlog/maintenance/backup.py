"""The backup file: JSON lines that hold a log's commits byte for byte.

A heading comes first and an end marker last. Before each commit stands a label with its length and a digest
of each event, so that damage can be named. Those three kinds of line each begin with a digest of their own.
"""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from hashlib import sha256
from typing import BinaryIO

import msgspec

from eventlog.errors import Unreadable
from eventlog.events.event import Stored
from eventlog.format.chain import Damaged, events_named
from eventlog.format.commits import decode_commit, encode
from eventlog.jetstream.reading import batched, read_all
from eventlog.jetstream.stream import Stream

FORMAT = 1
MAGIC = b'"kind":"fleetlog-backup"'
LINE_BYTES_MAX = 4 * 1024 * 1024
_CHECK_BYTES = len('{"check":"0123456789abcdef",')


class Heading(Stored, frozen=True, tag="fleetlog-backup", tag_field="kind"):
    format: int
    log_id: str
    made_at: datetime


class Label(Stored, frozen=True, tag="label", tag_field="kind"):
    commit: int
    workspace: str
    first_event: int
    length: int
    digest: str
    events: list[tuple[int, int, str]]  # Where each starts and ends in the commit, and its digest.


class End(Stored, frozen=True, tag="end", tag_field="kind"):
    commits: int


_lines = msgspec.json.Decoder(Heading | Label | End)


async def write_backup(stream: Stream, now: datetime) -> AsyncIterator[bytes]:
    """The log as it stands now, in pieces."""
    yield _checked(Heading(FORMAT, stream.log_id, now))
    commits, events = 0, Counter[str]()
    async for batch in batched(read_all(stream), lambda message: len(message.data)):
        pieces = []
        for message in batch:
            commits += 1
            pieces += [_checked(_label(commits, message.data, events)), message.data, b"\n"]
        yield b"".join(pieces)
    yield _checked(End(commits))


def looks_like_backup(file: BinaryIO) -> bool:
    return MAGIC in file.read(_CHECK_BYTES + len(MAGIC))


class Backup:
    """Reads a backup from its start. Raises `Damaged` at the first byte that is not as it was written."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        heading = self._read_line()
        if not isinstance(heading, Heading):
            raise Damaged("It is not a fleetlog backup, or its heading, before commit 1, is damaged.")
        if heading.format > FORMAT:
            raise _from_later_release()
        self.heading = heading

    def __iter__(self) -> Iterator[bytes]:
        commits = 0
        while isinstance(line := self._read_line(), Label) and line.commit == commits + 1:
            commits += 1
            data = self._file.read(line.length + 1)
            if data[line.length :] != b"\n" or _digest(data[:-1]) != line.digest:
                raise Damaged(_fault_in(line, data))
            yield data[:-1]
        is_last = not self._file.read(1)
        if line == End(commits) and is_last:
            return
        if line == End(commits):
            raise Damaged(f"Something follows the end marker, after commit {commits}.")
        if line:
            raise Damaged(f"Commit {commits + 1} is missing or out of place.")
        if is_last:
            raise Damaged(f"It is cut off after commit {commits}, or its end marker is damaged.")
        raise Damaged(f"The line after commit {commits}, a label or the end marker, is damaged.")

    def _read_line(self) -> Heading | Label | End | None:
        line = self._file.readline(LINE_BYTES_MAX)
        body = line[_CHECK_BYTES:]
        if line[:_CHECK_BYTES] != _check_of(body):
            return None
        try:
            found: Heading | Label | End = _lines.decode(b"{" + body)
        except msgspec.DecodeError:
            raise _from_later_release() from None
        return found


def _label(number: int, data: bytes, events_before: Counter[str]) -> Label:
    commit, spans, end = decode_commit(data), [], 0
    for stored in map(bytes, commit.events):
        start = data.index(stored, end)
        end = start + len(stored)
        spans.append((start, end, _digest(stored)))
    first_event = events_before[commit.workspace] + 1
    events_before[commit.workspace] += len(spans)
    return Label(number, commit.workspace, first_event, len(data), _digest(data), spans)


def _fault_in(label: Label, data: bytes) -> str:
    commit, workspace = f"commit {label.commit}", f"workspace {label.workspace!r}"
    last_event = label.first_event + len(label.events) - 1
    holds = f"{events_named(label.first_event, last_event) if label.events else 'vectors'} of {workspace}"
    if len(data) <= label.length:
        return f"It is cut off in {commit} ({holds})."
    for n, (start, end, digest) in enumerate(label.events, label.first_event):
        if _digest(data[start:end]) != digest:
            return f"A change was made to event {n} of {workspace}, in {commit}."
    return f"A change was made to {commit} ({holds}), in a vector or in what frames its events."


def _checked(line: Heading | Label | End) -> bytes:
    body = encode(line)[1:] + b"\n"
    return _check_of(body) + body


def _check_of(body: bytes) -> bytes:
    return f'{{"check":"{_digest(body)}",'.encode()


def _digest(data: bytes) -> str:
    # The digest is short, as it only finds accidents. Against forgery there are the chain and a kept head.
    return sha256(data).hexdigest()[:16]


def _from_later_release() -> Unreadable:
    return Unreadable("A later release of fleetlog wrote this backup. Upgrade to read it.")
