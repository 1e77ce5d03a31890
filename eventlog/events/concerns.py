"""Events of the things that need a person."""

from eventlog.events.event import Event


class ConcernDismissed(Event, frozen=True):
    tag = "concern_dismissed"
    phrase = "dismissed {subject}"

    key: str

    @property
    def subject(self) -> str:
        return self.key
