"""Who holds each topic. A released claim stays, so that the topic keeps its workspace."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from eventlog.events.claims import ClaimLapsed, ClaimRenewed, TopicClaimed, TopicReleased
from eventlog.format.commits import Stamp
from projections.folds.paths import folders_above, is_pattern, overlap
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State


class Claim(Record, frozen=True):
    table = "claims"

    topic_name: str
    holder: str
    since: datetime
    expires_at: datetime
    fencing_token: int
    reason: str | None
    status: Literal["held", "released", "lapsed"] = "held"
    fixed_term: bool = False

    @property
    def due_at(self) -> datetime | None:
        return self.expires_at if self.status == "held" else None


class Claims(Table[Claim]):
    def __init__(self) -> None:
        super().__init__(rests=lambda claim: claim.status != "held")
        self._under = self.lookup(lambda c: folders_above(c.topic_name) if c.status == "held" else ())
        self.by_expiry = self.ordered(lambda c: ((None, c.expires_at),) if c.status == "held" else ())
        self.held_by = self.lookup(lambda c: (c.holder,) if c.status == "held" else ())
        self._patterns = self.ordered(
            lambda c: ((None, c.since),) if c.status == "held" and is_pattern(c.topic_name) else ()
        )

    def overlapping(self, topic: str) -> list[Claim]:
        """The held claims that cover some path which this topic covers too."""
        if is_pattern(topic):
            return [claim for claim in self.by_expiry.rising() if overlap(topic, claim.topic_name)]
        direct = (self.get(name) for name in (topic, *folders_above(topic)))
        patterns = (claim for claim in self._patterns.rising() if overlap(topic, claim.topic_name))
        return [
            *(claim for claim in direct if claim and claim.status == "held"),
            *self._under(topic),
            *patterns,
        ]


@folds(TopicClaimed)
def fold_claim(state: State, event: TopicClaimed, stamp: Stamp) -> list[Record]:
    # Event numbers only rise, so a new holder outranks every earlier one.
    return [
        Claim(
            event.topic_name,
            stamp.by,
            stamp.at,
            event.expires_at,
            stamp.n,
            event.reason,
            fixed_term=event.fixed_term,
        )
    ]


@folds(ClaimRenewed)
def fold_renewal(state: State, event: ClaimRenewed, stamp: Stamp) -> list[Record]:
    claim = state.claims[event.topic_name]
    return [
        replace(
            claim,
            expires_at=event.expires_at,
            reason=event.reason or claim.reason,
            fixed_term=event.fixed_term,
        )
    ]


@folds(TopicReleased)
def fold_release(state: State, event: TopicReleased, stamp: Stamp) -> list[Record]:
    return [replace(state.claims[event.topic_name], status="released")]


@folds(ClaimLapsed)
def fold_lapse(state: State, event: ClaimLapsed, stamp: Stamp) -> list[Record]:
    return [replace(state.claims[event.topic_name], status="lapsed")]
