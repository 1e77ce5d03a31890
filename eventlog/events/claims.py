"""Events of claims on topics."""

from datetime import datetime

from eventlog.events.event import Event


class TopicEvent(Event, frozen=True):
    subject_kind = "topic"

    topic_name: str

    @property
    def subject(self) -> str:
        return self.topic_name


class TopicClaimed(TopicEvent, frozen=True):
    tag = "topic_claimed"
    phrase = "claimed {subject}"
    texts = ("reason",)

    expires_at: datetime
    reason: str | None = None
    fixed_term: bool = False  # The holder chose its length, so neither its work nor its end changes that.


class ClaimRenewed(TopicEvent, frozen=True):
    tag = "claim_renewed"
    phrase = "renewed the claim on {subject}"
    texts = ("reason",)

    expires_at: datetime
    reason: str | None = None
    fixed_term: bool = False


class TopicReleased(TopicEvent, frozen=True):
    tag = "topic_released"
    phrase = "released {subject}"

    holder: str
    forced: bool = False

    @property
    def special_phrase(self) -> str | None:
        return "took {subject} from {holder} by force" if self.forced else None


class ClaimLapsed(TopicEvent, frozen=True):
    tag = "claim_lapsed"
    phrase = "ended {holder}'s claim on {subject}, which ran out"

    holder: str
