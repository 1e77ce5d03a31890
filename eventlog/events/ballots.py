"""Events of ballots. Each is about the memory that is voted on."""

from datetime import datetime
from typing import Literal

from eventlog.events.event import Event
from eventlog.events.memories import MemoryUpdated

Verdict = Literal["approve", "reject", "abstain"]
BallotResult = Literal["approved", "rejected", "void"]


class BallotEvent(Event, frozen=True):
    memory_id: str

    @property
    def subject(self) -> str:
        return self.memory_id


class BallotOpened(BallotEvent, frozen=True):
    tag = "ballot_opened"
    texts = ("proposal",)

    voters: tuple[str, ...]
    closes_at: datetime
    proposal: MemoryUpdated | None = None  # Without one, the memory is voted on as it stands.
    named: bool = False  # The voters were named, so no one else may vote.
    guarded: bool = False  # Only agents that a token vouches for may vote.


class VotersNamed(BallotEvent, frozen=True):
    tag = "voters_named"

    voters: tuple[str, ...]


class VoteCast(BallotEvent, frozen=True):
    tag = "vote_cast"
    texts = ("comment",)

    verdict: Verdict
    comment: str | None = None


class BallotClosed(BallotEvent, frozen=True):
    tag = "ballot_closed"

    result: BallotResult
