"""Posts on the board."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.board import PostClosed, Posted, PostKind
from eventlog.format.commits import Stamp
from projections.folds.paths import folders_above, is_pattern, is_wide, overlap
from projections.folds.registry import folds
from projections.folds.table import Record, Table, always

if TYPE_CHECKING:
    from projections.folds.state import State


class Post(Record, frozen=True):
    table = "posts"

    id: str
    n: int
    kind: PostKind
    agent: str
    text: str
    files: tuple[str, ...]
    conflicts_with: tuple[str, ...]
    at: datetime
    closed_at: datetime | None = None


class Posts(Table[Post]):
    """Few posts are ever closed. Most just grow old, so all rest, and are read from the newest back."""

    def __init__(self) -> None:
        super().__init__(rests=always)
        self.open = self.ordered(lambda post: () if post.closed_at else ((post.kind, post.n),), shelved=True)
        self._editing = self.ordered(lambda post: [(file, post.n) for file in _edited(post)], shelved=True)
        self._with_patterns = self.ordered(
            lambda post: ((None, post.n),) if any(map(is_pattern, _edited(post))) else (), shelved=True
        )
        self.edits_by = self.ordered(
            lambda post: ((post.agent, post.n),) if _edited(post) else (), shelved=True
        )

    def editing(self, path: str, *, since: datetime) -> Iterator[Post]:
        """The open `editing` posts from that time on, whose files overlap this file, folder or pattern."""

        def recent(posts: Iterator[Post]) -> Iterator[Post]:
            return takewhile(lambda post: post.at >= since, posts)

        if not is_wide(path):
            for name in (path, *folders_above(path)):
                yield from recent(self._editing.falling(name))
        for post in recent(self.open.falling("editing") if is_wide(path) else self._with_patterns.falling()):
            if any(overlap(path, file) for file in post.files):
                yield post


def _edited(post: Post) -> tuple[str, ...]:
    return post.files if post.kind == "editing" and not post.closed_at else ()


@folds(PostClosed)
def fold_closing(state: State, event: PostClosed, stamp: Stamp) -> list[Record]:
    return [replace(state.posts[event.id], closed_at=stamp.at)]


@folds(Posted)
def fold_post(state: State, event: Posted, stamp: Stamp) -> list[Record]:
    return [
        Post(event.id, stamp.n, event.kind, stamp.by, event.text, event.files, event.conflicts_with, stamp.at)
    ]
