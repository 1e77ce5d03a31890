"""Which events a log really holds, found by reading all of it.

NATS passes over a damaged message without a word, and a lost end leaves a chain that is whole. So a loss
shows only as a gap in a workspace's numbers, or against a copy that has more.
"""

import asyncio
import contextlib
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Self

import msgspec
from msgspec import Raw, Struct

from eventlog.events.memories import MemoriesUsed
from eventlog.events.records import Erased
from eventlog.format.chain import events_named
from eventlog.format.commits import encode
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream

# Holds the number of a lost event, so that no fencing token or cursor is given out twice. It changes nothing.
PLACEHOLDER = MemoriesUsed(())
_PLACEHOLDER_DATA = Raw(encode(PLACEHOLDER))
GAP = 0
COMMITS_BETWEEN_PAUSES = 128
PAUSE_PER_SECOND_READ, PAUSE_SECONDS_MAX = 1200, 15  # Under a hundredth of a core, with NATS's share.


class _Event(Struct, gc=False):
    """Only what an outline needs, so that an event from a later release can be read too."""

    n: int
    type: str
    at: datetime
    data: Raw


class _Commit(Struct, gc=False):
    workspace: str
    events: list[_Event]


class _Subject(Struct):
    id: str


_decode = msgspec.json.Decoder(_Commit).decode


class Outline:
    def __init__(self) -> None:
        # For each workspace, the mark of event `n` at index `n - 1`.
        self._marks: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.erased: defaultdict[str, set[str]] = defaultdict(set)  # The ids, by workspace.
        self.latest = datetime.min.replace(tzinfo=UTC)

    @classmethod
    async def of(cls, stream: Stream, *, through: int | None = None, gently: bool = False) -> Self:
        outline, began = cls(), time.monotonic()
        async with contextlib.aclosing(read_all(stream, through=through)) as messages:
            async for message in messages:
                with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # It is left as a gap.
                    outline._take(_decode(message.data))
                if message.sequence % COMMITS_BETWEEN_PAUSES == 0:
                    pause = min(PAUSE_PER_SECOND_READ * (time.monotonic() - began), PAUSE_SECONDS_MAX)
                    await asyncio.sleep(pause if gently else 0)
                    began = time.monotonic()
        return outline

    def holds(self, workspace: str, n: int, tag: str, at: datetime) -> bool:
        """An event is known by its number, type and time, which erasing and recovering leave as they were."""
        marks = self._marks[workspace]
        return n <= len(marks) and marks[n - 1] == _mark(tag, at)

    def last_n(self, workspace: str) -> int:
        return len(self._marks[workspace])

    def gaps(self, known: Mapping[str, int] | None = None) -> Iterator[str]:
        """The missing events, in words. `known` says how many events each workspace is known to have had."""
        for name in sorted({*self._marks, *(known or ())}):
            marks, end = self._marks[name], 0
            while GAP in marks[end:]:
                start = end = marks.index(GAP, end)
                while marks[end] == GAP:
                    end += 1
                yield f"{events_named(start + 1, end)} of workspace {name!r}"
            if known and known.get(name, 0) > len(marks):
                yield f"{events_named(len(marks) + 1, known[name])} of workspace {name!r}"

    def _take(self, commit: _Commit) -> None:
        marks = self._marks[commit.workspace]
        for event in commit.events:
            self.latest = max(self.latest, event.at)
            if event.n > len(marks):
                marks.extend([GAP] * (event.n - 1 - len(marks)))
                marks.append(_mark(event.type, event.at))
            if event.type == Erased.tag:
                self.erased[commit.workspace].add(msgspec.json.decode(event.data, type=_Subject).id)


def is_blank(commit: bytes) -> bool:
    """Whether it has no event but placeholders, like the commits that begin a log in a lost one's place."""
    try:
        events = _decode(commit).events
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return all(event.type == PLACEHOLDER.tag and event.data == _PLACEHOLDER_DATA for event in events)


def _mark(tag: str, at: datetime) -> int:
    return hash((tag, at)) or 1
