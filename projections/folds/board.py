"""Posts on the board."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.board import PostClosed, Posted, PostKind
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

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
    def __init__(self) -> None:
        super().__init__()
        self.open = self.ordered(lambda post: () if post.closed_at else ((post.kind, post.n),))
        self.editing = self.ordered(
            lambda post: [
                (file, post.n) for file in post.files if post.kind == "editing" and not post.closed_at
            ]
        )


@folds(PostClosed)
def fold_closing(state: State, event: PostClosed, stamp: Stamp) -> list[Record]:
    return [replace(state.posts[event.id], closed_at=stamp.at)]


@folds(Posted)
def fold_post(state: State, event: Posted, stamp: Stamp) -> list[Record]:
    return [
        Post(event.id, stamp.n, event.kind, stamp.by, event.text, event.files, event.conflicts_with, stamp.at)
    ]
