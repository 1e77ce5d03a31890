"""The author of a change that a ballot puts into effect is whoever proposed it, never the last voter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.ballots import BallotOpened
from eventlog.events.memories import MemoryUpdated
from eventlog.format.commits import Entry, Stamp
from projections.folds.agents import FLEETLOG

if TYPE_CHECKING:
    from projections.folds.ballots import Ballot
    from projections.folds.state import State


def proposer(state: State, event: BallotOpened, stamp: Stamp) -> str:
    """A first vote can open a ballot on another agent's proposal, so the opener need not be the proposer."""
    memory, last = state.memories[event.memory_id], state.ballots.on_memory.last(event.memory_id)
    if memory.status == "proposed" and event.proposal == MemoryUpdated(memory.id, status="current"):
        return memory.updated_by
    is_reopened = last and last.closed_at == stamp.at and event.proposal and event.proposal == last.proposal
    return last.proposed_by if last and is_reopened else stamp.by


def author_of(ballot: Ballot, *, approved: bool) -> tuple[str, bool]:
    """The name for what a ballot changes, and whether a token vouched for it. No one wrote a rejection."""
    return (ballot.proposed_by, ballot.proposer_verified) if approved else (FLEETLOG, False)


def credited(state: State, entry: Entry) -> Entry:
    """The entry as it would be stored today. Older logs stamped a ballot's changes with its last voter."""
    event, stored = entry.event, entry.envelope
    if not isinstance(event, MemoryUpdated) or stored.ballot_n:
        return entry
    # Any other change to a memory closes its ballot first. So an open one, just voted on, is the cause.
    ballot = state.ballots.open_on(event.id) or state.ballots.open_on(event.superseded_by or "")
    if not (ballot and ballot.last_vote == (stored.by, stored.at)):
        return entry
    by, verified = author_of(ballot, approved=event.status != "rejected" or event == ballot.proposal)
    return replace(entry, envelope=replace(stored, by=by, verified=verified, ballot_n=ballot.n))
