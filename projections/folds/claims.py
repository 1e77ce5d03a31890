"""Who holds each topic. A released claim stays, so that the topic keeps its workspace."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from eventlog.events.claims import ClaimLapsed, ClaimRenewed, TopicClaimed, TopicReleased
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State

EVERY_PATH = "./"


class Claim(Record, frozen=True):
    table = "claims"

    topic_name: str
    holder: str
    since: datetime
    expires_at: datetime
    fencing_token: int
    reason: str | None
    status: Literal["held", "released", "lapsed"] = "held"


def folders_above(topic: str) -> list[str]:
    """The topics that cover this one."""
    folders = [topic[: end + 1] for end, character in enumerate(topic[:-1]) if character == "/"]
    return folders if topic == EVERY_PATH or topic.startswith("/") else [EVERY_PATH, *folders]


class Claims(Table[Claim]):
    def __init__(self) -> None:
        super().__init__()
        self._under = self.lookup(lambda c: folders_above(c.topic_name) if c.status == "held" else ())
        self.by_expiry = self.ordered(lambda c: ((None, c.expires_at),) if c.status == "held" else ())

    def overlapping(self, topic: str) -> list[Claim]:
        """The unreleased claims on this topic, on a folder above it, or on a path under it."""
        direct = (self.get(name) for name in (topic, *folders_above(topic)))
        return [claim for claim in direct if claim and claim.status == "held"] + self._under(topic)


@folds(TopicClaimed)
def fold_claim(state: State, event: TopicClaimed, stamp: Stamp) -> list[Record]:
    # Event numbers only rise, so a new holder outranks every earlier one.
    return [Claim(event.topic_name, stamp.by, stamp.at, event.expires_at, stamp.n, event.reason)]


@folds(ClaimRenewed)
def fold_renewal(state: State, event: ClaimRenewed, stamp: Stamp) -> list[Record]:
    claim = state.claims[event.topic_name]
    return [replace(claim, expires_at=event.expires_at, reason=event.reason or claim.reason)]


@folds(TopicReleased)
def fold_release(state: State, event: TopicReleased, stamp: Stamp) -> list[Record]:
    return [replace(state.claims[event.topic_name], status="released")]


@folds(ClaimLapsed)
def fold_lapse(state: State, event: ClaimLapsed, stamp: Stamp) -> list[Record]:
    return [replace(state.claims[event.topic_name], status="lapsed")]
