"""Recovering what a log has lost, from the projections that were set aside, or giving it up."""

import contextlib
import os
from functools import lru_cache
from pathlib import Path

from msgspec import Raw

from eventlog.format.commits import encode
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.erase import settle
from eventlog.maintenance.outline import Outline
from eventlog.maintenance.store import Store
from mcp_gateway.admin.location import (
    AdminError,
    LogLocation,
    Say,
    holds_log,
    reach,
    remove_old_generations,
)
from mcp_gateway.admin.losses import set_projections_aside, shortfall_of
from mcp_gateway.admin.splicing import Lookup, Splice, Tally
from mcp_gateway.core.results import Result
from projections.checkpoint.copies import LEFT_OVER, CopiedEvent, Copy, SetAside, Surplus, copied_events
from projections.checkpoint.rows import Database
from projections.replica.replica import CHECKPOINT_FILE

EVENTS_PER_READ = 64  # An event can hold half a megabyte.


class Recovery(Result, frozen=True):
    described_anew: bool
    recovered: int
    without_copy: int  # Lost events that no copy had. Placeholders keep their numbers.
    left_over: int
    left_over_in: str | None
    erase_again: list[str]
    lost_at_end: int  # The commits that the store could no longer give, whether or not a copy had them.


async def recover(location: LogLocation, source: Path | None, progress: Say) -> Recovery:
    folder, set_aside = location.folder, _set_aside(location)
    has_copy = source or set_aside.copies() or (folder and (folder.projections / CHECKPOINT_FILE).exists())
    if folder and not location.nats and not holds_log(folder) and has_copy:
        progress(f"{folder.root} holds no log, so a new one is made there.")
    async with reach(location, progress, alone=True, may_be_new=bool(has_copy), mending=True) as store:
        described_anew = await store.mend_description()
        if not await store.generations() and has_copy:
            await Stream.open(store.client, replicas=location.replicas_of_new_log)
        log = await settle(store)
        lost_at_end = await log.lost_at_end()
        if not await log.end() or (await shortfall_of(location, log)).problems:
            await set_projections_aside(location, log)
        tally, left_over = Tally(), _LeftOver(set_aside)
        for copy in await _copies_to_use(location, log, source):
            progress(f"Copying the log{f', with the events of {copy.path}' if copy else ''}")
            await _splice(store, await settle(store), copy, left_over, tally)
            if copy and not source:  # Each of its events is now in the log, or among those left over.
                set_aside.remove(copy)
        remove_old_generations(location, await store.log())
    file = str(left_over.path) if left_over.path else None
    return Recovery(
        described_anew,
        tally.recovered,
        tally.without_copy,
        tally.left_over,
        file,
        sorted(tally.erase_again),
        lost_at_end,
    )


def discard(location: LogLocation) -> list[str]:
    """Delete all that was set aside, and return the files' paths. A gateway may be running."""
    set_aside = _set_aside(location)
    paths = [str(path) for path in set_aside.files()]
    set_aside.clear()
    return paths


def _set_aside(location: LogLocation) -> SetAside:
    if not location.folder:
        raise AdminError("The copies are in a gateway's data folder. Give that with --data as well.")
    return SetAside.beside(location.folder.projections)


async def _copies_to_use(location: LogLocation, log: Stream, source: Path | None) -> list[Copy | None]:
    """The fullest first. None stands for closing the log's gaps with no copy."""
    if source:
        surplus = Copy(source).surplus(log, await Outline.of(log))
        _require_usable(surplus)
        if surplus.missing:
            return [surplus.copy]
    problems, kept, _ = await shortfall_of(location, log)
    lost = sorted((surplus for surplus in kept if surplus.is_lost), key=lambda s: -s.missing.total())
    return [surplus.copy for surplus in lost] or ([None] if problems else [])


def _require_usable(surplus: Surplus) -> None:
    if surplus.is_lost:
        return
    if not surplus.is_of_this_log:
        raise AdminError(f"{surplus.copy.path} is a copy of another log. Nothing was changed.")
    if surplus.holds_erased_text:
        raise AdminError(f"{surplus.copy.path} holds a text that has since been erased. Delete it.")


async def _splice(store: Store, log: Stream, copy: Copy | None, left_over: "_LeftOver", tally: Tally) -> None:
    through = await log.end()
    with contextlib.ExitStack() as opened:
        splice = Splice(log, lambda *_: None, {}, left_over.write, tally)
        if copy:
            outline = await Outline.of(log, through=through)
            splice.last_n = copy.surplus(log, outline).last_n
            splice.lost = _lookup(opened.enter_context(copy.opened()), outline, splice.last_n)
        await store.supersede(log, splice.commits(through=through), through=through)


def _lookup(database: Database, outline: Outline, last_n: dict[str, int]) -> Lookup:
    @lru_cache(maxsize=8)
    def lost_from(workspace: str, first: int) -> dict[int, CopiedEvent]:
        events = copied_events(database, workspace, first, first + EVENTS_PER_READ - 1)
        return {
            copied.stamp.n: copied
            for copied in events
            if not outline.holds(workspace, copied.stamp.n, copied.event.tag, copied.stamp.at)
        }

    def lost(workspace: str, n: int) -> CopiedEvent | None:
        is_copied = n <= last_n.get(workspace, 0)
        return lost_from(workspace, n - n % EVENTS_PER_READ).get(n) if is_copied else None

    return lost


class _LeftOver:
    """A file of the events that found no place, for a person to read."""

    def __init__(self, set_aside: SetAside) -> None:
        self._set_aside = set_aside
        self.path: Path | None = None

    def write(self, workspace: str, stored: Raw) -> None:
        self.path = self.path or self._set_aside.new_place() / LEFT_OVER
        with self.path.open("ab") as file:
            file.write(encode({"workspace": workspace, "event": stored}) + b"\n")
            file.flush()
            os.fsync(file.fileno())
