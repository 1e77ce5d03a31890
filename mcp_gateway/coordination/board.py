"""The board: who is doing what now, and who is about to edit the same file."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Annotated, TypeVar, get_args

from msgspec import Meta
from msgspec.structs import asdict

from eventlog.events.board import PostClosed, Posted, PostKind
from mcp_gateway.coordination import ballots
from mcp_gateway.coordination.claims import rival_claim
from mcp_gateway.core.arguments import LINKS_MAX, Arguments, Command, Id, Note, Topic, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.parsing import TRUTH
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.times import rfc3339
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from mcp_gateway.telling import tell
from projections.folds.ballots import Ballot
from projections.folds.board import Post
from projections.folds.claims import Claim, folders_above
from projections.folds.state import BEGINNING, State

EDITING_FOR = timedelta(minutes=30)
SHOWN_FOR = timedelta(days=1)
WARNINGS_MAX = 20

T = TypeVar("T")


class PostToBoard(Command, frozen=True, kw_only=True):
    """Tell the other agents what you are doing. Post `editing` with `files` before you edit: it warns of
    conflicts."""

    kind: PostKind = "note"
    text: Note = ""
    files: Annotated[tuple[Topic, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})] = ()
    close: Annotated[Id, described("A post's id, or true for your own of this kind")] | None = None


class GetBoard(Arguments, frozen=True, kw_only=True):
    """Who is doing what now: posts, agents, claims and open ballots."""

    since: datetime | None = None


class PostId(Result, frozen=True):
    id: str | None
    warnings: list[str]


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


def post_to_board(draft: Draft, command: PostToBoard) -> PostId:
    if command.close and TRUTH.get(command.close.lower(), True):
        closed = _close(draft, command, command.close)
        named = draft.state.posts.get(command.close)
        moves_on = named and not set(command.files) <= set(named.files)
        if not (moves_on if command.kind == "editing" else command.text.strip()):
            return PostId(closed, [])
    if not (command.files or command.text.strip()):
        raise Refusal("invalid", "A post needs `text`, or `files` if it is about editing.")
    rivals = _rivals(draft, command.files) if command.kind == "editing" else {}
    newly_met = {agent: files for agent, files in rivals.items() if not _already_told(draft, agent, files)}
    post_id = draft.new_id("post", command.text or command.files[0].rpartition("/")[2])
    draft.emit(Posted(post_id, command.kind, command.text, command.files, tuple(rivals)))
    for rival, files in newly_met.items():
        for recipient, other in ((rival, draft.agent), (draft.agent, rival)):
            tell(
                draft,
                recipient,
                "conflict",
                f"You and {other} are both on {listed(files, most=5)}. Agree who goes first.",
                about=post_id,
            )
    return PostId(post_id, [])


async def get_board(call: Call, command: GetBoard) -> Board:
    return board_of(call.state, call.now, command.since, Budget(command.max_tokens), call.warn)


def board_of(
    state: State, now: datetime, since: datetime | None, budget: Budget, warn: Callable[[str], None]
) -> Board:
    def share(items: Iterable[T], lists_left: int) -> list[T]:
        """No list may crowd out those after it."""
        held_back = budget.left - budget.left // lists_left
        budget.left -= held_back
        taken = budget.take(items)
        budget.left += held_back
        return taken

    present = [agent for agent in state.agents.values() if agent.last_seen_at >= (since or now - SHOWN_FOR)]
    present.sort(key=lambda agent: (agent.last_seen_at, agent.name), reverse=True)
    agents = share((AgentView(agent.name, agent.last_seen_at) for agent in present), 4)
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


def _shown_posts(state: State, now: datetime, since: datetime | None) -> Iterator[Post]:
    """Newest first. A todo stays until it is closed, and repeated edits of the same files show once."""

    def recent(kind: PostKind) -> Iterator[Post]:
        default = BEGINNING if kind == "todo" else now - (EDITING_FOR if kind == "editing" else SHOWN_FOR)
        return takewhile(lambda post: post.at >= (since or default), state.posts.open.falling(kind))

    shown = set()
    for post in heapq.merge(*map(recent, get_args(PostKind)), key=lambda post: -post.n):
        if (key := (post.agent, post.files, post.text) if post.kind == "editing" else post.id) not in shown:
            shown.add(key)
            yield post


def _close(draft: Draft, command: PostToBoard, wanted: str) -> str | None:
    posts = draft.state.posts
    if wanted.lower() in TRUTH:
        open_now = _shown_window(draft, command.kind)
        closing = [
            p
            for p in open_now
            if p.agent == draft.agent and (not command.files or set(p.files) & set(command.files))
        ]
    elif post := posts.get(wanted):
        closing = [] if post.closed_at else [post]
    else:
        raise Refusal("not_found", f"There is no post {wanted!r} to close. `get_board` lists the open ones.")
    for post in closing:
        draft.emit(PostClosed(post.id))
    return closing[0].id if closing else wanted if wanted in posts else None


def _shown_window(draft: Draft, kind: PostKind) -> list[Post]:
    oldest = draft.now - EDITING_FOR if kind == "editing" else BEGINNING
    return list(takewhile(lambda post: post.at >= oldest, draft.state.posts.open.falling(kind)))


def _recent_edits(draft: Draft, file: str) -> Iterator[Post]:
    """Of this file, or of a folder above it."""
    for path in (file, *folders_above(file)):
        yield from takewhile(
            lambda post: draft.now - post.at <= EDITING_FOR, draft.state.posts.editing.falling(path)
        )


def _rivals(draft: Draft, files: tuple[str, ...]) -> dict[str, list[str]]:
    """The other agents in these files, and which files. The caller is warned of each."""
    rivals: dict[str, list[str]] = {}
    for file in files:
        found = {}
        if claim := rival_claim(draft.state, file, draft.agent):
            found[claim.holder] = (
                f"{claim.holder} holds {claim.topic_name}, which covers {file}, until "
                f"{rfc3339(claim.expires_at)}."
            )
        for post in _recent_edits(draft, file):
            if post.agent != draft.agent:
                found.setdefault(post.agent, f"{post.agent} was editing {file} at {rfc3339(post.at)}.")
        for rival, warning in found.items():
            rivals.setdefault(rival, []).append(file)
            if len(draft.warnings) < WARNINGS_MAX:
                draft.warn(warning)
    return rivals


def _already_told(draft: Draft, rival: str, files: list[str]) -> bool:
    pair = {(draft.agent, rival), (rival, draft.agent)}
    return all(
        any(
            (post.agent, other) in pair
            for post in _recent_edits(draft, file)
            for other in post.conflicts_with
        )
        for file in files
    )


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
