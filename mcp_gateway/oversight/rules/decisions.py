"""What only the owner decides: how a ballot ends, and that a concern needs nothing more."""

import json
from shlex import quote
from typing import Annotated, Literal

from msgspec import Meta

from eventlog.events.concerns import ConcernDismissed
from eventlog.events.messages import OWNER
from mcp_gateway.coordination.rules.ballots import conclude
from mcp_gateway.core.arguments import NODES_MAX, Command, Id, Name, Note, Serial
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result
from mcp_gateway.memory.rules.revisions import adoption_of, open_ballot
from mcp_gateway.oversight.rules.concerns import concerns
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.ballots import Ballot, BallotStatus
from projections.folds.memories import Memory


class SettleBallot(Command, frozen=True, kw_only=True):
    """Approve or reject what is proposed for a memory, whatever the votes say. With `ballot_n`, only if that
    ballot is still the open one."""

    memory_id: Id
    verdict: Literal["approve", "reject"]
    reason: Note | None = None
    ballot_n: Serial | None = None


class Dismiss(Command, frozen=True, kw_only=True):
    """Take concerns off `get_status`, by their keys. A cause that comes again is a new concern."""

    keys: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=NODES_MAX, extra={"distinct": True})]


class Settled(Result, frozen=True):
    memory_id: str
    ballot_n: int
    status: BallotStatus
    version: int
    effects: tuple[str, ...] = ()  # What was proposed. It is added to the reply, and not stored.


class Dismissed(Result, frozen=True):
    dismissed: list[str]


def settle_ballot(draft: Draft, command: SettleBallot) -> Settled:
    _refuse_agents(draft, "settles a ballot")
    ballot = _ballot_to_settle(draft, command)
    result: Literal["approved", "rejected"] = "approved" if command.verdict == "approve" else "rejected"
    conclude(draft, ballot, result, is_settled=True, reason=command.reason or None)
    return Settled(ballot.memory_id, ballot.n, result, draft.state.memories[ballot.memory_id].version)


def dismiss(draft: Draft, command: Dismiss) -> Dismissed:
    _refuse_agents(draft, "dismisses a concern")
    standing = {concern.key: concern for concern in concerns(Outlook(draft.state, draft.roster, draft.now))}
    wanted = [standing[key] for key in command.keys if key in standing]
    if waiting := next((concern for concern in wanted if not concern.dismissible), None):
        raise Refusal("conflict", f"{waiting.key} waits for an answer: `{waiting.advice}`, or `reject` it.")
    if gone := [key for key in command.keys if key not in standing]:
        draft.warn(f"Not among the concerns of {draft.state.name!r}, or no longer: {listed(gone)}.")
    for concern in wanted:
        draft.emit(ConcernDismissed(concern.key))
    return Dismissed([concern.key for concern in wanted])


def _ballot_to_settle(draft: Draft, command: SettleBallot) -> Ballot:
    ballots = draft.state.ballots
    memory = require_memory(draft.state, command.memory_id, even_forgotten=True)
    if memory.status == "proposed" and not (ballots.open_on(memory.id) or command.ballot_n):
        _require_unchanged(memory, ballots.on_memory.last(memory.id))
        open_ballot(draft, memory.id, adoption_of(memory), ())
    last = ballots.on_memory.last(memory.id)
    if last is None:
        raise Refusal(
            "not_found", f"Nothing is proposed for [{memory.id}]. `fleetlog status` shows what waits."
        )
    if last.status != "open":
        raise Refusal("conflict", f"The ballot on [{memory.id}] has already closed, as {last.status}.")
    if command.ballot_n not in (None, last.n):
        raise Refusal(
            "conflict", f"Another proposal for [{memory.id}] has taken the place of that one. Read it first."
        )
    return last


def _require_unchanged(memory: Memory, last: Ballot | None) -> None:
    """A proposal is taken up again only if its ballot ran out, and it reads as it did then."""
    if last is None:
        return
    has_run_out = last.closed_at is not None and last.closed_at >= last.closes_at
    if not (has_run_out and last.memory_version == memory.version):
        adoption = quote(json.dumps({"id": memory.id, "status": "current"}))
        raise Refusal(
            "conflict",
            f"[{memory.id}] has changed since it was proposed, so its ballot is closed. Read it with "
            f"`fleetlog show {quote(memory.id)}`. `fleetlog call update_memory {adoption}` puts it in force.",
        )


def _refuse_agents(draft: Draft, deed: str) -> None:
    """Without tokens every caller is an admin. This stops an agent that calls under its own name."""
    if not (draft.is_person or draft.agent == OWNER or (draft.has_token and draft.is_admin)):
        raise Refusal(
            "forbidden",
            f"Only the owner {deed}, and this call comes from the agent {draft.agent!r}. Ask the owner with "
            "`notify`. If you are a person, leave --agent and FLEETLOG_AGENT out, or set FLEETLOG_PERSON=1.",
        )
