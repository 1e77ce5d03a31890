"""The agents that are present in a workspace, and how far each has read its deltas."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from eventlog.events.agents import AgentSeen, DeltaRead, SessionNamed
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record

if TYPE_CHECKING:
    from projections.folds.state import State

ANONYMOUS = "anonymous"
FLEETLOG = "fleetlog"  # The author of what happens by the passing of time.


class Agent(Record, frozen=True):
    table = "agents"

    name: str
    first_seen_at: datetime
    last_seen_at: datetime
    last_verified_at: datetime | None


class DeltaPosition(Record, frozen=True):
    table = "delta_positions"

    reader: str
    through: int
    through_global: int


class Session(Record, frozen=True):
    table = "sessions"

    id: str
    agent: str | None  # None once the session has given two different names.


def reader_key(agent: str, token_id: str | None) -> str:
    """Whose position in the deltas or the inbox this is."""
    return f"{agent}\n{token_id}" if token_id else agent


@folds(SessionNamed)
def fold_session(state: State, event: SessionNamed, stamp: Stamp) -> list[Record]:
    known = state.sessions.get(event.session)
    return [Session(event.session, stamp.by if known is None or known.agent == stamp.by else None)]


@folds(AgentSeen)
def fold_presence(state: State, event: AgentSeen, stamp: Stamp) -> list[Record]:
    return seen(state, stamp)


def seen(state: State, stamp: Stamp) -> list[Record]:
    if stamp.by in (ANONYMOUS, FLEETLOG):
        return []
    known = state.agents.get(stamp.by)
    verified_at = stamp.at if stamp.verified else known.last_verified_at if known else None
    return [Agent(stamp.by, known.first_seen_at if known else stamp.at, stamp.at, verified_at)]


@folds(DeltaRead)
def fold_position(state: State, event: DeltaRead, stamp: Stamp) -> list[Record]:
    return [DeltaPosition(reader_key(stamp.by, event.token_id), event.through, event.through_global)]
