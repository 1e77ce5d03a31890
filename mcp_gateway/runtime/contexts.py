"""What each agent's context already holds, so that nothing is recorded or offered to it twice."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from eventlog.events.showings import Glimpse

AGENTS_KEPT = 2000
RECORDS_KEPT = 2000
# An agent with no hooks never says that its context is new, so after this a showing is recorded again.
RECORDED_AGAIN_AFTER = timedelta(hours=1)


@dataclass
class Holdings:
    """What one agent's context holds, as far as this gateway knows."""

    since: datetime | None = None  # When that context began, if its hooks said so.
    shown_at: dict[Glimpse, datetime] = field(default_factory=dict)
    hinted_in: dict[Glimpse, str] = field(default_factory=dict)  # Several conversations may share a name.

    def held_by(self, conversation: str) -> set[Glimpse]:
        return {each for each in self.shown_at if self.hinted_in.get(each, conversation) == conversation}

    def add(self, shown: Iterable[Glimpse], now: datetime) -> list[Glimpse]:
        """Returns those that are worth recording."""
        fresh = [
            each
            for each in dict.fromkeys(shown)
            if each not in self.shown_at or now - self.shown_at[each] >= RECORDED_AGAIN_AFTER
        ]
        self.shown_at.update(dict.fromkeys(fresh, now))
        while len(self.shown_at) > RECORDS_KEPT:
            del self.shown_at[oldest := next(iter(self.shown_at))]
            self.hinted_in.pop(oldest, None)
        return fresh


class Contexts:
    def __init__(self) -> None:
        self._holdings: OrderedDict[tuple[str, str], Holdings] = OrderedDict()

    def of(self, workspace: str, reader: str) -> Holdings:
        holdings = self._holdings.setdefault((workspace, reader), Holdings())
        self._holdings.move_to_end((workspace, reader))
        if len(self._holdings) > AGENTS_KEPT:
            self._holdings.popitem(last=False)
        return holdings

    def begin(self, workspace: str, reader: str, now: datetime) -> None:
        """A new, cleared or compacted conversation holds nothing that was shown before."""
        holdings = self.of(workspace, reader)
        holdings.since, holdings.shown_at, holdings.hinted_in = now, {}, {}
