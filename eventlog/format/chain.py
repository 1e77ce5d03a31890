"""Checking a whole log: each workspace's chain, the blanked events, and a head that was kept elsewhere."""

import re
from collections import defaultdict
from hashlib import sha256
from typing import NamedTuple, Self

from eventlog.errors import LogError, Unreadable
from eventlog.events.records import Erased
from eventlog.format.commits import Commit, Entry, Head, decode_commit, decode_event, extend


class Damaged(LogError):
    """A log or a backup is not as it was written. The message says where."""


class LogHead(NamedTuple):
    """A count of events and a hash of them all, in the log's order. Restoring and erasing keep it true."""

    events: int
    hash: str

    def __str__(self) -> str:
        return f"{self.events}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())):
            raise ValueError("must be a head as `fleetlog verify` prints it: a number, ':' and 64 hex digits")
        return cls(int(found[1]), found[2])


class CheckedCommit(NamedTuple):
    commit: Commit
    entries: list[Entry]
    head: Head


class Chain:
    """Takes a log's commits in order. Raises `Damaged` at the first that does not belong."""

    def __init__(self, log_id: str, kept: LogHead | None = None) -> None:
        self.log_id = log_id
        self.commits = 0
        self.events = 0
        self.heads: dict[str, Head] = {}
        self.erased: dict[str, set[str]] = defaultdict(set)  # The ids, by workspace.
        self._kept = kept
        self._hash = sha256()
        self._last_commit_began: dict[str, int] = {}
        self._blanked: dict[tuple[str, int], str] = {}
        self._vouched: dict[tuple[str, int], str] = {}
        self._compare_with_kept()

    @property
    def head(self) -> LogHead:
        return LogHead(self.events, self._hash.hexdigest())

    def take(self, data: bytes) -> CheckedCommit:
        self.commits += 1
        try:
            commit = decode_commit(data)
        except Unreadable as error:
            raise Damaged(f"Commit {self.commits} cannot be read. {_cause(error)}") from None
        name, before = commit.workspace, self.heads.get(commit.workspace, Head())
        if commit.log_id != self.log_id:
            raise Damaged(f"Commit {self.commits} belongs to another log.")
        if commit.prev_hash != before.hash:
            raise Damaged(self._break_in(name, before))
        head, entries = before, []
        for stored in commit.events:
            try:
                entries.append(decode_event(stored))
                head = extend(head, entries[-1:])
            except (Unreadable, ValueError) as error:
                where = f"Event {head.n + 1} of workspace {name!r} (commit {self.commits})"
                raise Damaged(f"{where} cannot be read. {_cause(error)}") from None
            self._note(name, entries[-1])
        self.heads[name] = head
        if entries:
            self._last_commit_began[name] = before.n + 1
        return CheckedCommit(commit, entries, head)

    def finish(self) -> None:
        """The checks that need the whole log: blanked events against their erasures, and the kept head."""
        for place in sorted(self._blanked.keys() | self._vouched.keys()):
            if self._blanked.get(place) != self._vouched.get(place):
                name, n = place
                raise Damaged(f"Event {n} of workspace {name!r} is not as an erase left it: it was changed.")
        if self._kept and self._kept.events > self.events:
            raise Damaged(
                f"The head is of {self._kept.events:,} events, and there are only {self.events:,} here. "
                "The later ones are lost, or this is an earlier copy or another log."
            )

    def _note(self, name: str, entry: Entry) -> None:
        if entry.envelope.erased:
            self._blanked[name, entry.envelope.n] = sha256(entry.stored).hexdigest()
        if isinstance(entry.event, Erased):
            self.erased[name].add(entry.event.id)
            # An event that holds several records' texts can be blanked again, and the last word counts.
            self._vouched |= {(name, n): digest for n, digest in entry.event.digests.items()}
        self.events += 1
        self._hash.update(name.encode() + b"\n" + entry.digest)
        self._compare_with_kept()

    def _compare_with_kept(self) -> None:
        if self._kept and self._kept.events == self.events and self._kept != self.head:
            raise Damaged(
                f"The first {self.events:,} events are not the ones that the head was taken of. "
                "History was rewritten, or this is another log."
            )

    def _break_in(self, name: str, before: Head) -> str:
        where = f"The chain of workspace {name!r} breaks at commit {self.commits}"
        if not before.n:
            return f"{where}: its first events are missing."
        suspects = events_named(self._last_commit_began[name], before.n)
        return f"{where}: {suspects} changed, or what came next is missing."


def events_named(first: int, last: int) -> str:
    return f"event {first}" if first == last else f"events {first} to {last}"


def _cause(error: Exception) -> str:
    """The error's message, less its advice to run `fleetlog verify`, which is what found the error."""
    return re.sub(r"(; otherwise run|\. Run) `fleetlog verify`.*", ".", str(error))
