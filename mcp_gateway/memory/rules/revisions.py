"""How a change to a memory takes effect: at once, or through a ballot. Every change comes through here."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec import UNSET
from msgspec.structs import replace

from eventlog.events.ballots import BallotClosed, BallotOpened, BallotResult
from eventlog.events.memories import Link, MemoryForgotten, MemoryStored, MemoryUpdated
from eventlog.format.commits import Stamp
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.memory.rules.voters import agents_of, default_voters
from projections.folds import memories
from projections.folds.ballots import Ballot
from projections.folds.memories import ALWAYS_IN_CONTEXT, IN_FORCE, LIVE, EarlierStatus, Memory
from projections.folds.state import State

BALLOT_LIFETIME = timedelta(days=7)
OWNERS_TIME = timedelta(days=365)  # An owner may be away for longer than a ballot stays open.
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
    draft.require_right_to_write_memory()
    refuse_while_the_owner_decides(draft, revision.id)
    guarded = is_guarded(draft, revision)
    if not (propose or guarded):
        if voters:
            draft.warn("`voters` is ignored without `propose`.")
        apply(draft, revision, supersede=not as_given)
        return True
    if takes_the_owner(draft, revision):
        draft.warn(
            "In this workspace the owner approves each change to a rule or the profile, so yours waits. "
            "Go by the rules as they stand. Your inbox will have the answer."
        )
    elif guarded:
        draft.warn(
            "In this workspace a change to a rule or the profile takes a ballot, so it was proposed. "
            "Other agents must `vote`."
        )
    if (ballot := draft.state.ballots.open_on(revision.id)) and ballot.proposal:
        raise _waits(ballot)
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
    open_ballot(draft, revision.id, proposal, voters)
    return False


def refuse_while_the_owner_decides(draft: Draft, memory_id: str) -> None:
    """What the owner approves must be what the owner was shown."""
    if (ballot := draft.state.ballots.open_on(memory_id)) and ballot.for_owner and not draft.is_owner:
        raise _waits(ballot)


def _waits(ballot: Ballot) -> Refusal:
    return Refusal(
        "conflict",
        f"A change to [{ballot.memory_id}] waits for the owner. Try again once it is approved or rejected."
        if ballot.for_owner
        else f"A ballot on [{ballot.memory_id}] is open. Vote on it, and propose again once it has closed.",
    )


def apply(
    draft: Draft,
    revision: Revision,
    *,
    ballot: Ballot | None = None,
    is_settled: bool = False,
    supersede: bool = True,
) -> None:
    """Make a change, and those that its `supersedes` links bring. `ballot` is the one that approved it,
    by its votes unless an admin settled it."""
    state = draft.state
    if (pending := state.ballots.open_on(revision.id)) and not (ballot and ballot.n == pending.n):
        close_ballot(draft, pending, "void")
    before = state.memories.get(revision.id)
    # What votes carry is not the owner's change, whoever's call closes the ballot.
    if not (is_settled if ballot else draft.is_owner):
        _tell_owner(draft, before, revision, ballot)
    if ballot:
        draft.emit_for_ballot(revision, ballot, approved=True)
    else:
        draft.emit(revision)
    for consequence in consequences_of(state, before, state.memories[revision.id]) if supersede else ():
        target = state.memories[consequence.id]
        if differences(target, consequence.changes):  # An earlier consequence may have reached it already.
            apply(draft, consequence, ballot=ballot, is_settled=is_settled)
            _tell_of(draft, target, state.memories[target.id])


def adoption_of(memory: Memory) -> MemoryUpdated:
    """The change that puts a proposed memory into force."""
    return MemoryUpdated(memory.id, status="current")


def return_to(memory: Memory, earlier: EarlierStatus | None, *, reason: str | None = None) -> MemoryUpdated:
    """The change that gives a memory back a status that it had. One that was imported as it is had none."""
    earlier = earlier or EarlierStatus("current")
    if earlier.status == "stale":
        return MemoryUpdated(memory.id, status="stale", reason=earlier.stale_reason)
    return MemoryUpdated(
        memory.id, status=earlier.status, superseded_by=earlier.superseded_by or UNSET, reason=reason
    )


def successor_of(state: State, memory: Memory, *, besides: str | None = None) -> Memory | None:
    """A memory that has been in force, and still has a `supersedes` link to this one."""
    successors = (
        other
        for other in state.memories.linking_to(memory.id)
        if Link(memory.id, "supersedes") in other.links
        and other.status not in ("proposed", "rejected")
        and other.id != besides
    )
    return next(successors, None)


def is_guarded(draft: Draft, revision: Revision) -> bool:
    """Whether the caller cannot make this change alone."""
    return takes_a_vote(draft, revision) or takes_the_owner(draft, revision)


def takes_a_vote(draft: Draft, revision: Revision) -> bool:
    return draft.state.settings.is_on("rule_ballots") and _reaches_a_rule(draft, revision)


def takes_the_owner(draft: Draft, revision: Revision) -> bool:
    return not draft.is_owner and is_the_owners_to_decide(draft, revision)


def is_the_owners_to_decide(draft: Draft, revision: Revision) -> bool:
    return draft.state.settings.is_on("owner_approves_rules") and _reaches_a_rule(draft, revision)


def _reaches_a_rule(draft: Draft, revision: Revision) -> bool:
    """Whether this changes what every agent is always given."""
    state = draft.state
    before = state.memories.get(revision.id)
    after = memories.after(before, revision, Stamp(state.n, draft.now, draft.agent))
    reached = (state.memories[consequence.id] for consequence in consequences_of(state, before, after))
    return any(memory and memory.type in ALWAYS_IN_CONTEXT for memory in (before, after, *reached))


def _tell_owner(draft: Draft, before: Memory | None, revision: Revision, ballot: Ballot | None) -> None:
    after = memories.after(before, revision, Stamp(draft.state.n, draft.now, draft.agent))
    was_given, is_given = bool(before and before.is_always_given), after.is_always_given
    is_bookkeeping = isinstance(revision, MemoryUpdated) and not revision.changes
    if (was_given or is_given) and not is_bookkeeping:
        deed = "changed" if was_given and is_given else "added" if is_given else "retired"
        kind = before.type if before and was_given else after.type
        who, how = (ballot.proposed_by, ", by a vote") if ballot else (draft.agent, "")
        draft.tell_owner(f"{who} {deed} the {kind} [{after.id}]{how}.", about=after.id)


def open_ballot(draft: Draft, memory_id: str, proposal: MemoryUpdated | None, named: Sequence[str]) -> None:
    """A memory has one open ballot at most, so this voids any other."""
    if earlier := draft.state.ballots.open_on(memory_id):
        close_ballot(draft, earlier, "void")
    if proposal and takes_the_owner(draft, proposal):
        ask_the_owner(draft, proposal)
        return
    guarded = takes_a_vote(draft, proposal or MemoryUpdated(memory_id))
    if named and guarded:
        draft.warn("`voters` is ignored: every agent with a token of its own votes on a rule here.")
        named = ()
    require_quorum(named)
    voters = tuple(named) or default_voters(draft, guarded=guarded)
    draft.emit(
        BallotOpened(
            memory_id, voters, draft.now + BALLOT_LIFETIME, proposal, named=bool(named), guarded=guarded
        )
    )


def ask_the_owner(draft: Draft, proposal: MemoryUpdated) -> None:
    draft.emit(BallotOpened(proposal.id, (), draft.now + OWNERS_TIME, proposal, named=True, for_owner=True))


def require_quorum(named: Sequence[str]) -> None:
    if 0 < len(named) < QUORUM:
        raise Refusal(
            "invalid", f"Approval takes {QUORUM} votes, so `voters` must name at least {QUORUM} agents."
        )


def close_ballot(
    draft: Draft, ballot: Ballot, result: BallotResult, *, is_settled: bool = False, reason: str | None = None
) -> None:
    latest = draft.state.ballots.on_memory.last(ballot.memory_id)
    older_n = ballot.n if latest and latest.n != ballot.n else None  # An older log may have two open.
    draft.emit(BallotClosed(ballot.memory_id, result, is_settled, reason, older_n))
    how = f"{ballot.count('approve')} for, {ballot.count('reject')} against"
    if is_settled:
        how = "an admin settled it" + (", and `get_history` says why" if reason else "")
    voters = [name for names in agents_of(draft.state, draft.roster, ballot).values() for name in names]
    askers = [name for name in (ballot.opened_by, ballot.proposed_by) if name in draft.state.agents]
    for agent in dict.fromkeys([*voters, *askers]):
        message = f"The ballot on [{ballot.memory_id}] is {result} ({how})."
        draft.send_message(agent, "notify", message, about=ballot.memory_id)


def consequences_of(state: State, before: Memory | None, after: Memory) -> list[MemoryUpdated]:
    """Retire what `after` newly supersedes, and bring back what it no longer does."""
    had, has = _targets_to_supersede(state, before), _targets_to_supersede(state, after)
    # A memory that is restored does not retire again what it once replaced.
    acted_on = had if before and before.status not in ("proposed", "rejected") else []
    consequences = [
        MemoryUpdated(target.id, status="superseded", superseded_by=after.id)
        for target in has
        if after.status in IN_FORCE and target.status in LIVE and target not in acted_on
    ]
    for target in had:
        if target not in has and target.status == "superseded" and target.superseded_by == after.id:
            other = successor_of(state, target, besides=after.id)
            consequences.append(
                MemoryUpdated(target.id, superseded_by=other.id)
                if other
                else return_to(target, target.before_superseded)
            )
    return consequences


def _targets_to_supersede(state: State, memory: Memory | None) -> list[Memory]:
    links = (
        [link for link in memory.links if link.kind == "supersedes" and not link.workspace] if memory else []
    )
    return [target for link in links if (target := state.memories.get(link.to))]


def _tell_of(draft: Draft, before: Memory, after: Memory) -> None:
    """Warn of a consequence that the caller may not have foreseen."""
    if after.status != "superseded":
        draft.warn(f"[{after.id}] is no longer superseded, and is {after.status} again.")
    elif before.type in ALWAYS_IN_CONTEXT and before.status in IN_FORCE:
        successor = draft.state.memories[after.superseded_by]
        if successor.type not in ALWAYS_IN_CONTEXT:
            draft.warn(
                f"The {before.type} [{before.id}] was in every context. "
                f"The {successor.type} that supersedes it is not."
            )
