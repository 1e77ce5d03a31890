"""Calls that wait. Each sleeps until one of its cues comes, so a commit wakes only those that it concerns.

Those that want the same thing stand in a line, and only the first looks out for it.
"""

import asyncio
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from math import ceil
from typing import NamedTuple

from sortedcontainers import SortedList

from eventlog.supervision import BEAT_SECONDS
from mcp_gateway.core.refusals import Refusal
from projections.folds.state import Replacement, State
from projections.replica.workspace import Workspace

SLEEPERS_MAX = 20_000
# A client asks again when its wait runs out, and should not go to the back for that.
PLACE_KEPT_SECONDS = 5
LONG_SLEEP_SECONDS = 10

# Reads the records that a commit changed, and gives the keys of the cues that they bring.
Sift = Callable[[State, list[Replacement]], Iterable[Hashable]]


class Cue(NamedTuple):
    """Without a sift, it comes only by `Waits.wake`."""

    key: Hashable = None
    workspace: str = ""
    sift: Sift | None = None


def any_commit(_: State, __: list[Replacement]) -> Iterable[None]:
    return (None,)


def ending(now: float, seconds: float) -> float:
    """Long sleeps end on a beat. Calls that end and come back together cost far less than each alone."""
    return (
        now + seconds if seconds < LONG_SLEEP_SECONDS else ceil((now + seconds) / BEAT_SECONDS) * BEAT_SECONDS
    )


class Waits:
    def __init__(self) -> None:
        self._sleepers: dict[Cue, set[asyncio.Future[bool]]] = {}
        self._sifts: defaultdict[str, Counter[Sift]] = defaultdict(Counter)  # Cues in use, by workspace.
        self._lines: dict[Hashable, SortedList[int]] = {}  # Of tickets.
        self._tickets = count()
        self._kept_places: OrderedDict[tuple[Hashable, str], tuple[int, float]] = OrderedDict()
        self.sleeping = 0

    async def sleep(self, cues: Iterable[Cue], seconds: float) -> bool:
        """Whether a cue came, and not just the time."""
        if self.sleeping >= SLEEPERS_MAX:
            message = f"{SLEEPERS_MAX:,} calls are waiting on this gateway already. Try again shortly."
            raise Refusal("unavailable", message, http_status=429)
        loop, wanted = asyncio.get_running_loop(), set(cues)
        woken = asyncio.Future[bool]()
        timer = loop.call_at(ending(loop.time(), seconds), _wake, woken, False)
        self.sleeping += 1
        for cue in wanted:
            self._enter(cue, woken)
        try:
            return await woken
        finally:
            timer.cancel()
            self.sleeping -= 1
            for cue in wanted:
                self._leave(cue, woken)

    def _enter(self, cue: Cue, woken: "asyncio.Future[bool]") -> None:
        if cue.sift and cue not in self._sleepers:
            self._sifts[cue.workspace][cue.sift] += 1
        self._sleepers.setdefault(cue, set()).add(woken)

    def _leave(self, cue: Cue, woken: "asyncio.Future[bool]") -> None:
        self._sleepers[cue].remove(woken)
        if not self._sleepers[cue]:
            del self._sleepers[cue]
            if cue.sift:
                sifts = self._sifts[cue.workspace]
                sifts[cue.sift] -= 1
                if not sifts[cue.sift]:
                    del sifts[cue.sift]
                if not sifts:
                    del self._sifts[cue.workspace]

    def wake(self, cue: Cue) -> None:
        for woken in self._sleepers.get(cue, ()):
            _wake(woken)

    def wake_all(self) -> None:
        for cue in self._sleepers:
            self.wake(cue)

    def notice(self, workspace: Workspace, changes: list[Replacement]) -> None:
        for sift in self._sifts.get(workspace.name, ()):
            for key in sift(workspace.state, changes):
                self.wake(Cue(key, workspace.name, sift))

    def has_line(self, line: Hashable) -> bool:
        return line in self._lines

    @contextmanager
    def in_line(self, line: Hashable, agent: str) -> Iterator["Place"]:
        now = time.monotonic()
        while self._kept_places and next(iter(self._kept_places.values()))[1] < now:
            self._kept_places.popitem(last=False)
        ticket, _ = self._kept_places.pop((line, agent), None) or (next(self._tickets), 0)
        tickets = self._lines.setdefault(line, SortedList())
        tickets.add(ticket)
        place = Place(tickets, ticket)
        try:
            yield place
        finally:
            was_first = place.is_first
            tickets.remove(ticket)
            if not place.is_served:
                self._kept_places[line, agent] = ticket, time.monotonic() + PLACE_KEPT_SECONDS
            if not tickets:
                del self._lines[line]
            elif was_first and place.pause_after:
                asyncio.get_running_loop().call_later(place.pause_after, self._call_next, line)
            elif was_first:
                self._call_next(line)

    def _call_next(self, line: Hashable) -> None:
        if tickets := self._lines.get(line):
            self.wake(Place(tickets, tickets[0]).turn)


class Place:
    def __init__(self, tickets: "SortedList[int]", ticket: int) -> None:
        self._tickets = tickets
        self._ticket = ticket
        self.turn = Cue(("turn", ticket))  # It has become the first.
        self.is_served = False
        self.pause_after = 0.0  # The seconds for which the next in line is left asleep.

    @property
    def is_first(self) -> bool:
        return self._tickets[0] == self._ticket


def _wake(woken: "asyncio.Future[bool]", is_cued: bool = True) -> None:
    if not woken.done():
        woken.set_result(is_cued)
