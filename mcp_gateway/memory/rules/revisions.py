"""How a change to a memory takes effect: at once, or through a ballot. Every change comes through here."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from eventlog.events.ballots import BallotClosed, BallotOpened, BallotResult
from eventlog.events.memories import MemoryForgotten, MemoryStored, MemoryUpdated
from eventlog.format.commits import Stamp
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from projections.folds import memories
from projections.folds.ballots import Ballot
from projections.folds.memories import IN_FORCE, LIVE, Memory
from projections.folds.state import State

BALLOT_LIFETIME = timedelta(days=7)
VOTERS_SEEN_WITHIN = timedelta(days=7)
VOTERS_MAX = 200
QUORUM = 2

Revision = MemoryStored | MemoryUpdated | MemoryForgotten


def revise(
    draft: Draft,
    revision: Revision,
    *,
    propose: bool = False,
    voters: Sequence[str] = (),
    as_given: bool = False,
) -> bool:
    """Apply a change, or put it to a ballot if the caller or the workspace wants one. True if it was applied.

    `as_given` is for a copy of a whole workspace, whose `supersedes` links have had their effect already.
    """
    guarded = is_guarded(draft, revision)
    if not (propose or guarded):
        if voters:
            draft.warn("`voters` is ignored without `propose`.")
        apply(draft, revision, supersede=not as_given)
        return True
    if guarded:
        draft.warn(
            "In this workspace a change to a rule takes a ballot, so it was proposed. "
            "Other agents must `vote`."
        )
    if (ballot := draft.state.ballots.open_on(revision.id)) and ballot.proposal:
        raise Refusal(
            "conflict",
            f"A ballot on [{revision.id}] is open. Vote on it, and propose again once it has closed.",
        )
    if ballot:
        close_ballot(draft, ballot, "void")
    match revision:
        case MemoryStored():
            draft.emit(replace(revision, status="proposed"))
            proposal = MemoryUpdated(revision.id, status="current")
        case MemoryForgotten():
            proposal = MemoryUpdated(revision.id, status="forgotten", reason=revision.reason)
        case MemoryUpdated():
            proposal = revision
    open_ballot(draft, revision.id, proposal, voters, guarded=guarded)
    return False


def apply(draft: Draft, revision: Revision, *, by_ballot: bool = False, supersede: bool = True) -> None:
    state = draft.state
    if not by_ballot and (ballot := state.ballots.open_on(revision.id)):
        close_ballot(draft, ballot, "void")
    before = state.memories.get(revision.id)
    draft.emit(revision)
    for target in _newly_superseded(state, before, state.memories[revision.id]) if supersede else ():
        if state.memories[target.id].status in LIVE:
            apply(draft, MemoryUpdated(target.id, status="superseded", superseded_by=revision.id))


def is_guarded(draft: Draft, revision: Revision) -> bool:
    """Whether this changes a rule in a workspace where that takes a ballot."""
    state = draft.state
    if not state.settings.is_on("rule_ballots"):
        return False
    before = state.memories.get(revision.id)
    after = memories.after(before, revision, Stamp(state.n, draft.now, draft.agent))
    return any(
        memory and memory.type == "rule"
        for memory in (before, after, *_newly_superseded(state, before, after))
    )


def open_ballot(
    draft: Draft, memory_id: str, proposal: MemoryUpdated | None, named: Sequence[str], *, guarded: bool
) -> None:
    if named and guarded:
        draft.warn("`voters` is ignored: every agent with a token of its own votes on a rule here.")
        named = ()
    require_quorum(named)
    voters = tuple(named) or _recent_agents(draft, verified=guarded)
    draft.emit(
        BallotOpened(
            memory_id, voters, draft.now + BALLOT_LIFETIME, proposal, named=bool(named), guarded=guarded
        )
    )


def require_quorum(named: Sequence[str]) -> None:
    if 0 < len(named) < QUORUM:
        raise Refusal(
            "invalid", f"Approval takes {QUORUM} votes, so `voters` must name at least {QUORUM} agents."
        )


def close_ballot(draft: Draft, ballot: Ballot, result: BallotResult) -> None:
    draft.emit(BallotClosed(ballot.memory_id, result))
    tally = f"{ballot.count('approve')} for, {ballot.count('reject')} against"
    for agent in dict.fromkeys((*ballot.voters, ballot.opened_by)):
        if agent in ballot.voters or agent in draft.state.agents:
            draft.send_message(
                agent,
                "notify",
                f"The ballot on [{ballot.memory_id}] is {result} ({tally}).",
                about=ballot.memory_id,
            )


def _recent_agents(draft: Draft, *, verified: bool) -> tuple[str, ...]:
    seen = {
        agent.name: agent.last_verified_at if verified else agent.last_seen_at
        for agent in draft.state.agents.values()
    }
    recent = sorted(
        ((at, name) for name, at in seen.items() if at and draft.now - at <= VOTERS_SEEN_WITHIN), reverse=True
    )
    return tuple(sorted(name for _, name in recent[:VOTERS_MAX]))


def _newly_superseded(state: State, before: Memory | None, after: Memory) -> list[Memory]:
    if after.status not in IN_FORCE:
        return []
    # A memory that is restored does not retire again what it once replaced.
    acted_on = before.links if before and before.status not in ("proposed", "rejected") else ()
    links = [
        link
        for link in after.links
        if link.kind == "supersedes" and not link.workspace and link not in acted_on
    ]
    return [target for link in links if (target := state.memories.get(link.to)) and target.status in LIVE]
