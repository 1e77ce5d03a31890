"""Checkpoints as copies of the log's events. One that can be read is kept while it has more than the log.

A checkpoint that no longer fits the log is moved to the folder `set-aside`. If it turns out to have events
that the log lacks, there are two cases:

- The log *lost* them: it is the stream that the copy was made from, an older stream of the same log, or a
  new one that began empty in its place.
- The owner *replaced* the log, by a restore or by giving another. The copy is kept, but nothing is wrong.
"""

import asyncio
import contextlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import duckdb
import msgspec

from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.event import Event
from eventlog.format.commits import Request, Stamp
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.outline import Outline, is_blank
from eventlog.shortages import shortage_behind
from projections.checkpoint.errors import CheckpointError, NotUsable
from projections.checkpoint.file import SETTINGS, files_of
from projections.checkpoint.rows import Database

FOLDER = "set-aside"
FILE = "fleetlog.duckdb"
LEFT_OVER = "left-over.jsonl"
LOST_FROM = "lost-from"  # A file beside a copy, which names the stream that ought to hold its events.
MARKS_PER_FETCH = 10_000
WORKSPACES_NAMED = 5


@dataclass(frozen=True)
class CopiedEvent:
    event: Event
    stamp: Stamp
    request: Request | None


@dataclass
class Surplus:
    """What a copy has and the log lacks."""

    copy: "Copy"
    is_lost: bool
    is_of_this_log: bool
    last_n: dict[str, int] = field(default_factory=dict)  # In each workspace of the copy.
    missing: Counter[str] = field(default_factory=Counter)  # By workspace, without bookkeeping.
    holds_erased_text: bool = False

    def __str__(self) -> str:
        most = self.missing.most_common(WORKSPACES_NAMED)
        where = ", ".join(f"{count:,} in {name!r}" for name, count in most)
        more = ", and more" if len(self.missing) > len(most) else ""
        return f"{self.missing.total():,} event(s) ({where}{more}), which {self.copy.path} still holds"


@dataclass(frozen=True)
class Copy:
    """A checkpoint of any release, which is only read. Methods raise `NotUsable` if it is damaged."""

    path: Path

    def surplus(self, stream: Stream, outline: Outline) -> Surplus:
        with self.opened() as database:
            [(identity,)] = database.execute("SELECT identity FROM checkpoint").fetchall()
            note = self.path.with_name(LOST_FROM)
            is_lost = _answers_for(stream, (note.exists() and note.read_text()) or identity)
            surplus = Surplus(self, is_lost, is_of_this_log=identity.split()[1] == stream.log_id)
            found = database.execute('SELECT workspace, n, type, "at", bookkeeping FROM events')
            while rows := found.fetchmany(MARKS_PER_FETCH):
                for name, n, tag, at, is_bookkeeping in rows:
                    surplus.last_n[name] = max(n, surplus.last_n.get(name, 0))
                    if is_bookkeeping:
                        continue
                    if outline.holds(name, n, tag, at.replace(tzinfo=UTC)):
                        surplus.is_of_this_log = True  # A log that was recovered from nothing has a new id.
                    else:
                        surplus.missing[name] += 1
            erased = set(database.execute("SELECT workspace, id FROM erasures").fetchall())
            surplus.holds_erased_text = surplus.is_of_this_log and any(
                (name, record_id) not in erased for name, ids in outline.erased.items() for record_id in ids
            )
        return surplus

    def log_id(self) -> str:
        with self.opened() as database:
            [(identity,)] = database.execute("SELECT identity FROM checkpoint").fetchall()
        return str(identity.split()[1])

    @contextlib.contextmanager
    def opened(self) -> Iterator[Database]:
        try:
            with duckdb.connect(self.path, read_only=True, config=SETTINGS) as database:
                yield database
        except (duckdb.Error, ValueError, IndexError) as error:
            # A copy that is only out of reach must never be taken for one that is worthless.
            is_passing = shortage_behind(error) or any(
                words in str(error) for words in ("set lock", "Permission denied", "Out of Memory")
            )
            first_line, _, _ = str(error).partition("\n")
            raise (CheckpointError if is_passing else NotUsable)(f"{self.path}: {first_line}") from error


def _answers_for(stream: Stream, identity: str) -> bool:
    """Whether a stream ought to hold the events of the one so named. A restore always makes a newer one."""
    _, log_id, created, *_ = identity.split()
    return identity.startswith(stream.identity) or (log_id == stream.log_id and stream.created < created)


def copied_events(database: Database, workspace: str, first: int, last: int) -> list[CopiedEvent]:
    """From an opened copy. An earlier release's has fewer columns."""
    found = database.execute(
        "FROM events WHERE workspace = ? AND n BETWEEN ? AND ?", [workspace, first, last]
    )
    names = [column[0] for column in found.description]
    return [_copied(dict(zip(names, row, strict=True))) for row in found.fetchall()]


def _copied(row: dict[str, Any]) -> CopiedEvent:
    stamp = Stamp(row["n"], row["at"].replace(tzinfo=UTC), row["by"], row["verified"], row.get("ballot_n"))
    request: Any = msgspec.json.decode(row["request"] or "null", type=Request | None)
    return CopiedEvent(msgspec.json.decode(row["data"], type=EVENT_TYPES[row["type"]]), stamp, request)


@dataclass(frozen=True)
class SetAside:
    """The folder of copies. It is outside `projections`, which anyone may delete."""

    folder: Path

    @classmethod
    def beside(cls, projections: Path) -> Self:
        return cls(projections.with_name(FOLDER))

    def copies(self) -> list[Copy]:
        """Oldest first."""
        return [Copy(path) for path in sorted(self.folder.glob(f"*/{FILE}"))]

    def files(self) -> list[Path]:
        """All that holds events: the copies, and what a recovery left over."""
        return sorted(path for name in (FILE, LEFT_OVER) for path in self.folder.glob(f"*/{name}"))

    async def take(self, checkpoint: Path, stream: Stream) -> None:
        """Move a closed checkpoint here."""
        if not checkpoint.exists():
            return
        is_store_gone = False
        with contextlib.suppress(NotUsable):
            is_of_another_log = await asyncio.to_thread(Copy(checkpoint).log_id) != stream.log_id
            first = await stream.first_after(0)  # Another gateway may have written its placeholders.
            is_store_gone = is_of_another_log and (not first or is_blank(first.data))
        place = self.new_place()
        if is_store_gone:
            (place / LOST_FROM).write_text(stream.identity)
        for file, moved in zip(files_of(checkpoint), files_of(place / FILE), strict=True):
            if file.exists():
                await asyncio.to_thread(shutil.move, file, moved)

    def new_place(self) -> Path:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%dT%H%M%S}-", dir=self.folder))

    def remove(self, copy: Copy) -> None:
        shutil.rmtree(copy.path.parent, ignore_errors=True)
        with contextlib.suppress(OSError):  # It holds other copies.
            self.folder.rmdir()

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


async def surpluses(copies: list[Copy], stream: Stream, outline: Outline) -> list[Surplus]:
    """One for each copy that can be read."""
    found = []
    for copy in copies:
        with contextlib.suppress(NotUsable):
            found.append(await asyncio.to_thread(copy.surplus, stream, outline))
    return found
