"""Who votes on a ballot: the agents that are there, each conversation once."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from eventlog.events.messages import OWNER
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.roster import Roster
from projections.folds.agents import Agent
from projections.folds.ballots import Ballot
from projections.folds.state import State

SEEN_WITHIN = timedelta(days=7)  # For a name that announces no start, and so no end either.
VOTERS_MAX = 200


def default_voters(draft: Draft, *, guarded: bool) -> tuple[str, ...]:
    """On a guarded ballot, only those that a token vouches for."""
    present = sorted(_present(draft, guarded), key=lambda agent: (draft.roster.last_heard(agent), agent.name))
    latest_first = dict.fromkeys(
        draft.roster.voter(agent.name, guarded=guarded) for agent in reversed(present)
    )
    return tuple(sorted(list(latest_first)[:VOTERS_MAX]))


def voter_on(ballot: Ballot, name: str, state: State, roster: Roster) -> str:
    """The name under which a vote counts. A model passes its own `agent_id` on some calls and not on others,
    so an agent and its first alias have one vote. Further aliases are other voters."""
    voter = roster.voter(name, guarded=ballot.guarded)
    if ballot.guarded or voter in ballot.voters:
        return voter
    for owner in state.agents.above(name):
        aliases = [part for part in state.agents.parts_of(owner) if part.part == "alias"]
        first = min(aliases, key=lambda alias: (alias.started_at, alias.name), default=None)
        if first and name in (owner, first.name):
            return next((each for each in (owner, first.name) if each in ballot.voters), voter)
    return voter


def agents_of(state: State, roster: Roster, ballot: Ballot) -> dict[str, list[str]]:
    """For each voter, the agents that can cast its vote and have not ended."""
    agents = state.agents
    found: dict[str, list[str]] = {voter: [] for voter in ballot.voters}
    # Only on a guarded ballot can an agent vote under another name than its own.
    for agent in agents.not_ended() if ballot.guarded else filter(None, map(agents.get, ballot.voters)):
        if not agent.has_ended and (voter := roster.voter(agent.name, guarded=ballot.guarded)) in found:
            found[voter].append(agent.name)
    # A named voter may be yet to come.
    return {
        voter: names or [voter] * (ballot.named and voter not in agents) for voter, names in found.items()
    }


def absent_voters(state: State, roster: Roster, now: datetime, ballot: Ballot) -> tuple[str, ...]:
    """Of those that the ballot waits for."""
    if not ballot.waiting_for:
        return ()
    agents = agents_of(state, roster, ballot)
    return tuple(
        voter
        for voter in ballot.waiting_for
        if all(roster.is_absent(state, name, now) for name in agents[voter])
    )


def _present(draft: Draft, guarded: bool) -> Iterator[Agent]:
    state = draft.state
    for agent in state.agents.not_ended(seen_since=draft.now - SEEN_WITHIN):
        seen_at = agent.last_verified_at if guarded else agent.last_seen_at
        if not agent.conversations:
            # The owner's name is seen whenever its inbox is read, and no ballot should wait for it.
            is_there = agent.name != OWNER and seen_at is not None and draft.now - seen_at <= SEEN_WITHIN
        else:
            # A model that passes a name of its own will vote under that name.
            has_alias = any(part.part == "alias" for part in state.agents.parts_of(agent.name))
            is_there = bool(seen_at) and agent.part != "subagent" and not has_alias
        if is_there and not draft.roster.is_absent(state, agent.name, draft.now):
            yield agent
