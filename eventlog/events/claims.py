"""Events of claims on topics."""

from datetime import datetime

from eventlog.events.event import Event


class TopicEvent(Event, frozen=True):
    topic_name: str

    @property
    def subject(self) -> str:
        return self.topic_name


class TopicClaimed(TopicEvent, frozen=True):
    tag = "topic_claimed"
    texts = ("reason",)

    expires_at: datetime
    reason: str | None = None


class ClaimRenewed(TopicEvent, frozen=True):
    tag = "claim_renewed"
    texts = ("reason",)

    expires_at: datetime
    reason: str | None = None


class TopicReleased(TopicEvent, frozen=True):
    tag = "topic_released"

    holder: str
    forced: bool = False


class ClaimLapsed(TopicEvent, frozen=True):
    tag = "claim_lapsed"

    holder: str
