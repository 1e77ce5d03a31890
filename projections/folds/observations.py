"""Observations, in order of time within each subject, category and agent."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from eventlog.events.event import Metadata
from eventlog.events.observations import ObservationLogged
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State

Facet = tuple[str, str]


class Observation(Record, frozen=True):
    table = "observations"

    id: str
    n: int
    run_at: datetime
    agent_name: str
    category: str | None
    token: str | None
    content: str
    metadata: Metadata | None
    logged_by: str
    logged_at: datetime
    forgotten: bool = False


def facets(token: str | None, category: str | None, agent_name: str | None) -> list[Facet]:
    given = {"token": token, "category": category, "agent_name": agent_name}
    return [(name, value.casefold()) for name, value in given.items() if value]


class Observations(Table[Observation]):
    def __init__(self) -> None:
        super().__init__()
        self.by_time = self.ordered(_places)


def _places(seen: Observation) -> list[tuple[Facet | None, tuple[datetime, int]]]:
    groups = [] if seen.forgotten else [None, *facets(seen.token, seen.category, seen.agent_name)]
    return [(group, (seen.run_at, seen.n)) for group in groups]


@folds(ObservationLogged)
def fold(state: State, event: ObservationLogged, stamp: Stamp) -> list[Record]:
    fields = asdict(event)
    fields.update(run_at=event.run_at or stamp.at, agent_name=event.agent_name or stamp.by)
    return [Observation(**fields, n=stamp.n, logged_by=stamp.by, logged_at=stamp.at)]
