"""Voting on memories."""

from typing import Annotated

from eventlog.events.ballots import BallotClosed, BallotResult, Verdict, VoteCast, VotersLeft, VotersNamed
from eventlog.events.memories import MemoryUpdated
from mcp_gateway.core.arguments import HIDDEN, Command, Id, Names, Note, Serial
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.memory.rules import revisions
from mcp_gateway.memory.rules.proposals import QUOTED_LENGTH, effects
from mcp_gateway.memory.rules.revisions import QUORUM, adoption_of
from mcp_gateway.memory.rules.voters import absent_voters, voter_on
from projections.folds.ballots import Ballot, BallotStatus
from projections.folds.memories import LIVE, Memory
from projections.folds.state import State


class CastVote(Command, frozen=True, kw_only=True):
    """Vote on a proposed memory, or ratify a current one. More than half of the voters, and at least two,
    approve it."""

    memory_id: Id
    verdict: Verdict
    comment: Note | None = None
    voters: Names = ()
    ballot_n: Annotated[Serial, HIDDEN] | None = None  # Refuses the vote unless this ballot is the open one.


class Tally(Result, frozen=True):
    memory_id: str
    status: BallotStatus
    approve: int
    reject: int
    abstain: int
    needed: int
    waiting_for: list[str]


def needed(ballot: Ballot) -> int:
    return max(QUORUM, (len(ballot.voters) - ballot.count("abstain")) // 2 + 1)


def result_of(ballot: Ballot) -> BallotResult | None:
    if ballot.count("approve") >= needed(ballot):
        return "approved"
    out_of_reach = ballot.count("approve") + len(ballot.waiting_for) < needed(ballot)
    return "rejected" if out_of_reach and len(ballot.verdicts) >= QUORUM else None


def tally(ballot: Ballot) -> Tally:
    counts = (ballot.count("approve"), ballot.count("reject"), ballot.count("abstain"))
    return Tally(
        ballot.memory_id,
        ballot.status,
        *counts,
        needed(ballot),
        ballot.waiting_for if ballot.status == "open" else [],
    )


def question(state: State, ballot: Ballot) -> str:
    """What a ballot asks, with the proposed text, which no other read shows."""
    memory, words = state.memories[ballot.memory_id], proposed_words(state, ballot)
    asks = "The owner decides on" if ballot.for_owner else "Vote on"
    if ballot.proposal is None or memory.status == "proposed":
        return f"{asks} the {memory.type} [{memory.id}]: {words}"
    return f"{asks} changing the {memory.type} [{memory.id}] ({memory.title}): {words}"


def proposed_words(state: State, ballot: Ballot) -> str:
    memory = state.memories[ballot.memory_id]
    said = effects(state, ballot.proposal) if ballot.proposal else []
    is_only_its_text = (
        memory.status == "proposed" and ballot.proposal == adoption_of(memory) and len(said) == 1
    )
    if not said or (is_only_its_text and len(memory.content) <= QUOTED_LENGTH):
        return snippet(memory.content, QUOTED_LENGTH)
    return " ".join(said)


def vote(draft: Draft, command: CastVote) -> Tally:
    draft.require_name("Voting")
    ballots = draft.state.ballots
    memory = require_memory(draft.state, command.memory_id, even_forgotten=True)
    require_open(draft.state, memory.id, command.ballot_n)
    last = ballots.on_memory.last(memory.id)
    if last and last.status != "open" and _comes_late(draft, last, memory):
        draft.warn(f"This ballot had already closed as {last.status}, so your vote is not counted.")
        return tally(last)
    ballot = _open_ballot(draft, memory, command.voters)
    if ballot.for_owner:
        raise Refusal(
            "forbidden", f"No one votes on this: the owner decides, with `fleetlog approve {memory.id}`."
        )
    if last and last.status == "void" and last.proposal and not ballot.proposal:
        draft.warn("The last proposal is void, so this vote is on the memory as it reads now.")
    if ballot.guarded and not draft.verified:
        raise Refusal(
            "forbidden",
            "Only an agent with a token of its own votes on a rule here: `fleetlog token create --agent`.",
        )
    voter = voter_on(ballot, draft.agent, draft.state, draft.roster)
    if ballot.named and voter not in (*ballot.voters, *ballot.left):
        raise Refusal("forbidden", f"You are not among this ballot's voters: {listed(ballot.voters)}.")
    if ballot.guarded and voter != draft.agent and voter in ballot.verdicts:
        draft.warn(
            f"The agents of {voter} have one vote on a rule between them. Yours replaces the earlier one."
        )
    if ballot.verdicts.get(voter) != command.verdict or command.comment:
        shared_as = None if voter == draft.agent else voter
        draft.emit(VoteCast(memory.id, command.verdict, command.comment or None, shared_as))
    settle(draft, ballots[ballot.n])
    return tally(ballots[ballot.n])


def require_open(state: State, memory_id: str, ballot_n: int | None) -> None:
    """For a caller who names the ballot that it saw, so that it never decides a later one."""
    if ballot_n is None:
        return
    ballot = state.ballots.get(ballot_n)
    if ballot is None or ballot.memory_id != memory_id:
        raise Refusal("not_found", f"There is no ballot {ballot_n} on [{memory_id}].")
    if ballot.status != "open":
        raise Refusal(
            "conflict", f"That ballot had already closed as {ballot.status}, so this did not count."
        )


def settle(draft: Draft, ballot: Ballot) -> None:
    """Stop waiting for voters that are gone, and close the ballot if that or a vote has decided it."""
    if not result_of(ballot) and (absent := absent_voters(draft.state, draft.roster, draft.now, ballot)):
        draft.emit(VotersLeft(ballot.memory_id, absent))
        ballot = draft.state.ballots[ballot.n]
    if not (result := result_of(ballot)):
        return
    if result == "approved" and ballot.proposal:
        # The workspace may have guarded its rules since the ballot opened.
        if revisions.is_the_owners_to_decide(draft, ballot.proposal):
            draft.emit(BallotClosed(ballot.memory_id, "void"))
            revisions.ask_the_owner(draft, ballot.proposal)
            draft.warn("The vote has passed, and the change now waits for the owner.")
            return
        if not ballot.guarded and revisions.takes_a_vote(draft, ballot.proposal):
            return  # The next vote starts this ballot again.
    conclude(draft, ballot, result)


def conclude(
    draft: Draft, ballot: Ballot, result: BallotResult, *, is_settled: bool = False, reason: str | None = None
) -> None:
    if result == "approved" and ballot.proposal:
        revisions.apply(draft, ballot.proposal, ballot=ballot, is_settled=is_settled)
    elif result == "rejected" and draft.state.memories[ballot.memory_id].status == "proposed":
        draft.emit_for_ballot(MemoryUpdated(ballot.memory_id, status="rejected"), ballot, approved=False)
    revisions.close_ballot(draft, ballot, result, is_settled=is_settled, reason=reason)


def _comes_late(draft: Draft, closed: Ballot, memory: Memory) -> bool:
    """Whether a vote is meant for this closed ballot, rather than being the first of a new one."""
    if draft.now >= min(closed.closes_at, closed.opened_at + revisions.BALLOT_LIFETIME):
        return False
    if closed.status == "void":
        # An approval of a proposal that an edit has voided must not ratify that edit.
        was_proposal = closed.proposal is not None and memory.status != "proposed"
        return was_proposal and memory.version == closed.memory_version + 1
    return memory.version == closed.memory_version


def _open_ballot(draft: Draft, memory: Memory, voters: tuple[str, ...]) -> Ballot:
    ballot = draft.state.ballots.open_on(memory.id)
    if ballot is None:
        require_memory(draft.state, memory.id)
        if memory.status not in LIVE:
            raise Refusal(
                "conflict",
                f"[{memory.id}] is {memory.status}. To bring it back, `propose` that with `update_memory`.",
            )
    adoption = adoption_of(memory) if memory.status == "proposed" else None
    proposal = ballot.proposal if ballot else adoption
    guarded = revisions.takes_a_vote(draft, proposal or MemoryUpdated(memory.id))
    if ballot and guarded and not (ballot.guarded or ballot.for_owner):
        # It opened before the workspace guarded its rules.
        revisions.close_ballot(draft, ballot, "void")
        ballot = None
    if ballot is None:
        revisions.open_ballot(draft, memory.id, proposal, voters)
    elif voters and set(voters) != set(ballot.voters):
        if ballot.guarded or ballot.named or ballot.verdicts:
            draft.warn("`voters` is ignored: this ballot's voters are already settled.")
        else:
            revisions.require_quorum(voters)
            draft.emit(VotersNamed(memory.id, voters))
    opened = draft.state.ballots.open_on(memory.id)
    assert opened
    return opened
