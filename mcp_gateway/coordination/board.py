"""The board: who is doing what now."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import TypeVar, get_args

from msgspec.structs import asdict

from eventlog.events.board import PostKind
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.coordination.rules.board import (
    EDITING_FOR,
    PostId,
    PostToBoard,
    post_to_board,
)
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.roster import Activity, Roster
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.ballots import Ballot
from projections.folds.board import Post
from projections.folds.claims import Claim
from projections.folds.state import BEGINNING, State

SHOWN_FOR = timedelta(days=1)

T = TypeVar("T")


class GetBoard(Arguments, frozen=True, kw_only=True):
    """Who is doing what now: posts, agents, claims and open ballots."""

    since: datetime | None = None


class PostView(Result, frozen=True):
    id: str
    kind: PostKind
    agent: str
    text: str
    files: tuple[str, ...]
    at: datetime
    conflicts_with: tuple[str, ...] = ()


class AgentView(Result, frozen=True):
    name: str
    last_seen_at: datetime
    status: Activity = "unannounced"
    role: str | None = None
    branch: str | None = None


class ClaimView(Result, frozen=True):
    topic_name: str
    holder: str
    since: datetime
    expires_at: datetime
    reason: str | None = None


class BallotView(ballots.Tally, frozen=True):
    title: str
    question: str
    opened_by: str
    closes_at: datetime


class Board(Result, frozen=True):
    posts: list[PostView]
    agents: list[AgentView]
    claims: list[ClaimView]
    ballots: list[BallotView]
    more: bool = False


async def get_board(call: Call, command: GetBoard) -> Board:
    return board_of(call.state, call.roster, call.now, command.since, Budget(command.max_tokens), call.warn)


def board_of(
    state: State,
    roster: Roster,
    now: datetime,
    since: datetime | None,
    budget: Budget,
    warn: Callable[[str], None],
) -> Board:
    def share(items: Iterable[T], lists_left: int) -> list[T]:
        """No list may crowd out those after it."""
        held_back = budget.left - budget.left // lists_left
        budget.left -= held_back
        taken = budget.take(items)
        budget.left += held_back
        return taken

    agents = share(_living(state, roster, now, since or now - SHOWN_FOR), 4)
    open_ballots = share(
        (ballot_view(state, ballot) for ballot in state.ballots.open.rising() if ballot.closes_at > now), 3
    )
    held = (claim for claim in state.claims.by_expiry.rising() if claim.expires_at > now)
    claims = share((claim_view(claim) for claim in held), 2)
    shown = _shown_posts(state, now, since)
    posts = share(
        (PostView(p.id, p.kind, p.agent, p.text, p.files, p.at, p.conflicts_with) for p in shown), 1
    )
    if budget.more:
        warn("The board was cut to size: give a later `since`, or raise `max_tokens`.")
    return Board(posts, agents, claims, open_ballots, budget.more)


def claim_view(claim: Claim) -> ClaimView:
    return ClaimView(claim.topic_name, claim.holder, claim.since, claim.expires_at, claim.reason)


def ballot_view(state: State, ballot: Ballot) -> BallotView:
    title = state.memories[ballot.memory_id].title
    return BallotView(
        **asdict(ballots.tally(ballot)),
        title=title,
        question=ballots.question(state, ballot),
        opened_by=ballot.opened_by,
        closes_at=ballot.closes_at,
    )


def _living(state: State, roster: Roster, now: datetime, since: datetime) -> list[AgentView]:
    """The last heard first. A subagent that has stopped work adds nothing to its parent."""
    views = (
        AgentView(agent.name, roster.last_heard(agent), activity, agent.role, agent.branch)
        for agent in state.agents.not_ended(seen_since=since)
        if (activity := roster.activity(agent, now)) == "working" or agent.part != "subagent"
    )
    recent = [view for view in views if view.last_seen_at >= since]
    return sorted(recent, key=lambda view: (view.last_seen_at, view.name), reverse=True)


def _shown_posts(state: State, now: datetime, since: datetime | None) -> Iterator[Post]:
    """Newest first. A todo stays until it is closed, and repeated edits of the same files show once."""

    def recent(kind: PostKind) -> Iterator[Post]:
        default = BEGINNING if kind == "todo" else now - (EDITING_FOR if kind == "editing" else SHOWN_FOR)
        return takewhile(lambda post: post.at >= (since or default), state.posts.open.falling(kind))

    shown = set()
    for post in heapq.merge(*map(recent, get_args(PostKind)), key=lambda post: -post.n):
        if post.kind == "note" and not since and (agent := state.agents.get(post.agent)) and agent.has_ended:
            continue  # It says what its agent is doing. Findings, decisions and todos outlive their agents.
        if (key := (post.agent, post.files, post.text) if post.kind == "editing" else post.id) not in shown:
            shown.add(key)
            yield post


_HOME = Home(lambda state, command, _: command.close in state.posts)
OPERATIONS = [
    Operation(
        "post_to_board",
        PostToBoard,
        PostId,
        write(post_to_board),
        scope="write",
        group="coordination",
        home=_HOME,
    ),
    Operation("get_board", GetBoard, Board, get_board, scope="read", group="coordination"),
]
