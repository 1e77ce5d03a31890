"""Events of ballots. Each is about the memory that is voted on."""

from datetime import datetime
from typing import Any, Literal

from eventlog.events.event import Event
from eventlog.events.memories import MemoryUpdated

Verdict = Literal["approve", "reject", "abstain"]
BallotResult = Literal["approved", "rejected", "void"]


class BallotEvent(Event, frozen=True):
    subject_kind = "record"

    memory_id: str

    @property
    def subject(self) -> str:
        return self.memory_id


class BallotOpened(BallotEvent, frozen=True):
    tag = "ballot_opened"
    phrase = "opened a ballot on {subject}"
    texts = ("proposal",)

    voters: tuple[str, ...]
    closes_at: datetime
    proposal: MemoryUpdated | None = None  # With no proposal, the memory is voted on as it stands.
    named: bool = False  # The voters were named, so no one else may vote.
    guarded: bool = False  # Only agents that a token vouches for may vote.
    for_owner: bool = False  # No one votes. It waits for an admin to settle it.

    @property
    def special_phrase(self) -> str | None:
        if self.for_owner:
            return "asked the owner to approve " + ("a change to {subject}" if self.changes else "{subject}")
        return "opened a ballot on a change to {subject}" if self.changes else None

    @property
    def changes(self) -> dict[str, Any]:
        is_adoption = self.proposal == MemoryUpdated(self.memory_id, status="current")
        return self.proposal.changes if self.proposal and not is_adoption else {}


class VotersNamed(BallotEvent, frozen=True):
    tag = "voters_named"
    phrase = "named the voters on {subject}"

    voters: tuple[str, ...]


class VotersLeft(BallotEvent, frozen=True):
    """These have ended or gone silent, so the ballot no longer waits. They may come back and vote."""

    tag = "voters_left"
    phrase = "took {voters} off the ballot on {subject}"

    voters: tuple[str, ...]


class VoteCast(BallotEvent, frozen=True):
    tag = "vote_cast"
    phrase = "voted to {verdict} {subject}"
    texts = ("comment",)

    verdict: Verdict
    comment: str | None = None
    voter: str | None = None  # Where several agents share one vote, the name under which it counts.

    @property
    def special_phrase(self) -> str | None:
        return "abstained on {subject}" if self.verdict == "abstain" else None


class BallotClosed(BallotEvent, frozen=True):
    tag = "ballot_closed"
    phrase = "closed the ballot on {subject} as {result}"
    texts = ("reason",)

    result: BallotResult
    settled: bool = False  # By this event's agent, an admin, whatever the votes said.
    reason: str | None = None
    older_n: int | None = None  # The ballot, if a later one has been opened on the memory since.

    @property
    def special_phrase(self) -> str | None:
        return "settled the ballot on {subject} as {result}" if self.settled else None
