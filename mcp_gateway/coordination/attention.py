"""What waits for the owner's eye: the open ballots in full, and agents that are on the same file."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import islice, takewhile
from typing import Any

from eventlog.events.ballots import Verdict
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.coordination.rules.board import EDITING_FOR, RIVALS_MAX
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.memory.rules.proposals import effects
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.ballots import Ballot
from projections.folds.memories import changed_fields
from projections.folds.paths import is_wide, overlap
from projections.folds.state import State

SHOWN_MAX = 50


class GetAttention(Arguments, frozen=True, kw_only=True):
    """The open ballots, `global`'s too, each with its proposed text; and the files that two agents are on."""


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
    n: int
    workspace: str
    for_owner: bool  # No one votes: an admin settles it.
    guarded: bool  # Only a token that is bound to an agent votes.
    named_voters: tuple[str, ...]  # If there are any, only they vote.
    before: dict[str, Any]  # What each of the `changes` would replace.
    effects: list[str]  # All that approval would do, in words.


class Conflict(Result, frozen=True):
    agents: tuple[str, str]
    files: list[str]
    at: datetime


class Attention(Result, frozen=True):
    ballots: list[OpenBallot]
    conflicts: list[Conflict]


async def get_attention(call: Call, _: GetAttention) -> Attention:
    now = call.now
    still_open = (
        _open_ballot(space.state, ballot)
        for space in call.in_view
        for ballot in islice(space.state.ballots.open.rising(), SHOWN_MAX)
        if ballot.closes_at > now
    )
    return Attention(list(still_open), list(islice(conflicts(call.state, now), SHOWN_MAX)))


def conflicts(state: State, now: datetime) -> Iterator[Conflict]:
    """Each pair of agents once, newest first. A conflict ends when either agent leaves the file."""
    since = now - EDITING_FOR
    latest: dict[tuple[str, str], datetime] = {}
    for post in takewhile(lambda post: post.at >= since, state.posts.open.falling("editing")):
        for file in post.files:
            latest.setdefault((post.agent, file), post.at)
    pairs: dict[frozenset[str], Conflict] = {}
    on_file = cache(lambda file: list(_others_on(state, file, since)))
    for (agent, file), at in latest.items():
        rivals = (other for other in on_file(file) if not state.agents.are_one(other[0], agent))
        for rival, shared in islice(rivals, RIVALS_MAX):
            conflict = pairs.setdefault(frozenset((agent, rival)), Conflict((agent, rival), [], at))
            if shared not in conflict.files:
                conflict.files.append(shared)
    return iter(pairs.values())


def _others_on(state: State, path: str, since: datetime) -> Iterator[tuple[str, str]]:
    """Who edits or holds something that overlaps this path, each with the narrower of the two."""
    held = ((claim.holder, claim.topic_name) for claim in state.claims.overlapping(path))
    edited = (
        (post.agent, file)
        for post in state.posts.editing(path, since=since)
        for file in post.files
        if overlap(path, file)
    )
    for agent, other in dict.fromkeys((*held, *edited)):
        yield agent, min(path, other, key=lambda name: (is_wide(name), -len(name), name))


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
        *(ballot.n, state.name, ballot.for_owner, ballot.guarded),
        (*ballot.voters, *ballot.left) if ballot.named else (),
        {name: getattr(memory, name, None) for name in changes},
        effects(state, proposal) if proposal else [],
    )


OPERATIONS = [
    Operation("get_attention", GetAttention, Attention, get_attention, scope="read"),
]
