"""Messages, and the marks that say how far each agent has read its inbox."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from eventlog.events.messages import InboxRead, MessageKind, MessageSent
from eventlog.format.commits import Stamp
from projections.folds.agents import reader_key
from projections.folds.registry import folds
from projections.folds.table import Record, Table, always

if TYPE_CHECKING:
    from projections.folds.state import State


class Message(Record, frozen=True):
    table = "messages"

    id: str
    n: int
    kind: MessageKind
    sender: str
    recipient: str
    message: str
    about: str | None
    at: datetime
    expires: datetime | None = None
    task_id: str | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


class InboxMark(Record, frozen=True):
    table = "inbox_marks"

    n: int
    reader: str
    through: int
    at: datetime


class Messages(Table[Message]):
    """A message never changes, so it rests from the start."""

    def __init__(self) -> None:
        super().__init__(rests=always, is_blind=True)
        self.to = self.ordered(lambda message: ((message.recipient, message.n),), shelved=True)
        self.about = self.lookup(lambda message: (message.about,) if message.about else (), shelved=True)

    def sent_to(self, recipient: str, *, after: int, since: datetime | None = None) -> Iterator[Message]:
        """Oldest first, from past the event `after`. Those before `since` are passed over unread."""

        def is_reached(n: int) -> bool:
            message = next(self.to.rising(recipient, start=n), None)
            return not (message and since) or message.at >= since

        start = after + 1
        if since and not is_reached(start) and (last := self.to.last(recipient)):
            start = bisect_left(range(last.n + 1), True, start, key=is_reached)
        return self.to.rising(recipient, start=start)


class InboxMarks(Table[InboxMark]):
    def __init__(self) -> None:
        super().__init__(rests=always, is_blind=True)
        self._by_reader = self.ordered(lambda mark: ((mark.reader, mark.at),), shelved=True)

    def seen_through(self, agent: str, token_id: str | None = None, *, before: datetime | None = None) -> int:
        """What the agent itself has seen also counts as seen for a token that borrows its name."""
        readers = {agent, reader_key(agent, token_id)}
        marks = (next(self._by_reader.falling(reader, below=before), None) for reader in readers)
        return max((mark.through for mark in marks if mark), default=0)


@folds(InboxRead)
def fold_mark(state: State, event: InboxRead, stamp: Stamp) -> list[Record]:
    return [InboxMark(stamp.n, reader_key(stamp.by, event.token_id), event.through, stamp.at)]


@folds(MessageSent)
def fold_message(state: State, event: MessageSent, stamp: Stamp) -> list[Record]:
    return [
        Message(
            event.id,
            stamp.n,
            event.kind,
            stamp.by,
            event.recipient,
            event.message,
            event.about,
            stamp.at,
            event.expires,
            event.task_id,
        )
    ]
