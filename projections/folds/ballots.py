"""Ballots and their votes. A ballot is known by the number of the event that opened it."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec.structs import asdict, replace

from eventlog.events.ballots import (
    BallotClosed,
    BallotEvent,
    BallotOpened,
    BallotResult,
    Verdict,
    VoteCast,
    VotersLeft,
    VotersNamed,
)
from eventlog.events.memories import MemoryUpdated
from eventlog.format.commits import Stamp
from projections.folds.credit import proposer
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State

BallotStatus = Literal["open", BallotResult]


class Ballot(Record, frozen=True):
    table = "ballots"

    n: int
    memory_id: str
    memory_version: int  # The version that was voted on or, once closed, that came of the vote.
    status: BallotStatus
    opened_by: str
    opened_at: datetime
    closes_at: datetime
    voters: tuple[str, ...]
    named: bool
    guarded: bool
    proposal: MemoryUpdated | None
    verdicts: dict[str, Verdict]
    closed_at: datetime | None = None
    proposed_by: str = ""
    proposer_verified: bool = False
    last_vote: tuple[str, datetime] | None = None
    left: tuple[str, ...] = ()  # Those who were voters, and are no longer waited for.
    for_owner: bool = False
    settled_by: str | None = None  # The admin who decided it, in place of the voters.

    @property
    def due_at(self) -> datetime | None:
        return self.closes_at if self.status == "open" else None

    def count(self, verdict: Verdict) -> int:
        return sum(given == verdict for given in self.verdicts.values())

    @property
    def waiting_for(self) -> list[str]:
        return [voter for voter in self.voters if voter not in self.verdicts]


class Vote(Record, frozen=True):
    table = "votes"

    n: int
    ballot_n: int
    memory_id: str
    agent: str
    verdict: Verdict
    comment: str | None
    verified: bool
    at: datetime


class Ballots(Table[Ballot]):
    def __init__(self) -> None:
        super().__init__()
        self.on_memory = self.ordered(lambda ballot: ((ballot.memory_id, ballot.n),))
        self.open = self.ordered(lambda b: ((None, (b.closes_at, b.n)),) if b.status == "open" else ())

    def open_on(self, memory_id: str) -> Ballot | None:
        ballot = self.on_memory.last(memory_id)
        return ballot if ballot and ballot.status == "open" else None


@folds(BallotOpened)
def fold_opening(state: State, event: BallotOpened, stamp: Stamp) -> list[Record]:
    version = state.memories[event.memory_id].version
    proposed_by = proposer(state, event, stamp)
    ballot = Ballot(
        proposed_by=proposed_by,
        proposer_verified=stamp.verified and proposed_by == stamp.by,
        n=stamp.n,
        status="open",
        verdicts={},
        opened_by=stamp.by,
        opened_at=stamp.at,
        memory_version=version,
        **asdict(event),
    )
    return [ballot]


@folds(VotersNamed)
def fold_voters(state: State, event: VotersNamed, stamp: Stamp) -> list[Record]:
    return [replace(_latest(state, event), voters=event.voters, named=True)]


@folds(VotersLeft)
def fold_leaving(state: State, event: VotersLeft, stamp: Stamp) -> list[Record]:
    ballot = _latest(state, event)
    staying = tuple(voter for voter in ballot.voters if voter not in event.voters)
    return [replace(ballot, voters=staying, left=(*ballot.left, *event.voters))]


@folds(VoteCast)
def fold_vote(state: State, event: VoteCast, stamp: Stamp) -> list[Record]:
    ballot, voter = _latest(state, event), event.voter or stamp.by
    voters = ballot.voters if voter in ballot.voters else (*ballot.voters, voter)
    return [
        replace(
            ballot,
            voters=voters,
            verdicts=ballot.verdicts | {voter: event.verdict},
            last_vote=(stamp.by, stamp.at),
        ),
        Vote(
            stamp.n,
            ballot.n,
            event.memory_id,
            stamp.by,
            event.verdict,
            event.comment,
            stamp.verified,
            stamp.at,
        ),
    ]


@folds(BallotClosed)
def fold_closing(state: State, event: BallotClosed, stamp: Stamp) -> list[Record]:
    version = state.memories[event.memory_id].version
    ballot = state.ballots.get(event.older_n) or _latest(state, event)
    ballot = replace(ballot, settled_by=stamp.by if event.settled else None)
    return [replace(ballot, status=event.result, closed_at=stamp.at, memory_version=version)]


def _latest(state: State, event: BallotEvent) -> Ballot:
    ballot = state.ballots.on_memory.last(event.memory_id)
    assert ballot
    return ballot
