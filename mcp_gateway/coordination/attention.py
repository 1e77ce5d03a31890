"""What waits for the owner's eye: the open ballots in full, and agents that are on the same file."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, takewhile
from typing import Any

from eventlog.events.ballots import Verdict
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.coordination.rules.board import EDITING_FOR
from mcp_gateway.coordination.rules.claims import rival_claim
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.ballots import Ballot
from projections.folds.memories import changed_fields
from projections.folds.state import State

SHOWN_MAX = 50


class GetAttention(Arguments, frozen=True, kw_only=True):
    """The open ballots, each with its proposed text, and the files that two agents are both on."""


class OpenBallot(Result, frozen=True):
    memory_id: str
    type: str
    title: str
    content: str
    changes: dict[str, Any]  # Empty where the memory is voted on as it stands.
    reason: str | None
    opened_by: str
    closes_at: datetime
    verdicts: dict[str, Verdict]
    waiting_for: list[str]
    needed: int


class Conflict(Result, frozen=True):
    agents: tuple[str, str]
    files: list[str]
    at: datetime


class Attention(Result, frozen=True):
    ballots: list[OpenBallot]
    conflicts: list[Conflict]


async def get_attention(call: Call, _: GetAttention) -> Attention:
    state, now = call.state, call.now
    still_open = (ballot for ballot in state.ballots.open.rising() if ballot.closes_at > now)
    return Attention(
        [_open_ballot(state, ballot) for ballot in islice(still_open, SHOWN_MAX)],
        list(islice(conflicts(state, now), SHOWN_MAX)),
    )


def conflicts(state: State, now: datetime) -> Iterator[Conflict]:
    """Each pair of agents once, newest first. A conflict ends when either agent leaves the file."""
    edits = list(takewhile(lambda post: now - post.at <= EDITING_FOR, state.posts.open.falling("editing")))
    editing = {(post.agent, file) for post in edits for file in post.files}
    pairs: dict[frozenset[str], Conflict] = {}
    for post in edits:
        for rival in post.conflicts_with:
            for file in post.files:
                claim = rival_claim(state, file, post.agent)
                if (rival, file) in editing or (claim and claim.holder == rival):
                    agents = (post.agent, rival)
                    conflict = pairs.setdefault(frozenset(agents), Conflict(agents, [], post.at))
                    if file not in conflict.files:
                        conflict.files.append(file)
    return iter(pairs.values())


def _open_ballot(state: State, ballot: Ballot) -> OpenBallot:
    memory, proposal = state.memories[ballot.memory_id], ballot.proposal
    changes = changed_fields(proposal) if proposal and memory.status != "proposed" else {}
    changes.pop("imported", None)
    return OpenBallot(
        *(
            memory.id,
            memory.type,
            memory.title,
            memory.content,
            changes,
            proposal.reason if proposal else None,
        ),
        *(ballot.opened_by, ballot.closes_at, ballot.verdicts, ballot.waiting_for, ballots.needed(ballot)),
    )


OPERATIONS = [
    Operation("get_attention", GetAttention, Attention, get_attention, scope="read"),
]
