"""Posting to the board, and warning two agents who are about to edit the same file."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile
from typing import Annotated

from eventlog.events.board import PostClosed, Posted, PostKind
from mcp_gateway.core.arguments import Command, Files, Id, Note, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.parsing import TRUTH
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result
from mcp_gateway.core.times import rfc3339
from projections.folds.board import Post
from projections.folds.state import BEGINNING

EDITING_FOR = timedelta(minutes=30)
WARNINGS_MAX = 20
# On one file: its holder and its latest editors. Telling every pair would cost the square of their number.
RIVALS_MAX = 5


class PostToBoard(Command, frozen=True, kw_only=True):
    """Tell the other agents what you are doing. Post `editing` with `files` before you edit: it warns of
    conflicts."""

    kind: PostKind = "note"
    text: Note = ""
    files: Files = ()
    close: Annotated[Id, described("A post's id, or true for your own of this kind")] | None = None


class PostId(Result, frozen=True):
    id: str | None
    warnings: list[str]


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
    told = {
        file: _already_told(draft, file) for file in {file for files in rivals.values() for file in files}
    }
    newly_met = {agent: files for agent, files in rivals.items() if any(agent not in told[f] for f in files)}
    post_id = draft.new_id("post", command.text or command.files[0].rpartition("/")[2])
    draft.emit(Posted(post_id, command.kind, command.text, command.files, tuple(rivals)))
    for rival, files in newly_met.items():
        for recipient, other in ((rival, draft.agent), (draft.agent, rival)):
            draft.send_message(
                recipient,
                "conflict",
                f"You and {other} are both on {listed(files, most=5)}. Agree who goes first.",
                about=post_id,
            )
    return PostId(post_id, [])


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
    return draft.state.posts.editing(file, since=draft.now - EDITING_FOR)


def _rivals(draft: Draft, files: tuple[str, ...]) -> dict[str, list[str]]:
    """The other agents in these files, and which files. The caller is warned of each."""

    def is_rival(name: str) -> bool:
        return not draft.state.agents.are_one(name, draft.agent)

    rivals: dict[str, list[str]] = {}
    for file in files:
        found = {}
        claims = (claim for claim in draft.state.claims.overlapping(file) if is_rival(claim.holder))
        if claim := next(claims, None):
            found[claim.holder] = (
                f"{claim.holder} holds {claim.topic_name}, which covers {file}, until "
                f"{rfc3339(claim.expires_at)}."
            )
        for post in _recent_edits(draft, file):
            if post.agent in found or not is_rival(post.agent):
                continue
            if len(found) == RIVALS_MAX:
                found[next(reversed(found))] += " So were others before: `get_board` lists them."
                break
            found[post.agent] = f"{post.agent} was editing {file} at {rfc3339(post.at)}."
        for rival, warning in found.items():
            rivals.setdefault(rival, []).append(file)
            if len(draft.warnings) < WARNINGS_MAX:
                draft.warn(warning)
    return rivals


def _already_told(draft: Draft, file: str) -> set[str]:
    """The agents who know that they share this file with the caller."""
    told = set[str]()
    for post in _recent_edits(draft, file):
        if post.agent == draft.agent:
            told.update(post.conflicts_with)
        elif draft.agent in post.conflicts_with:
            told.add(post.agent)
    return told
