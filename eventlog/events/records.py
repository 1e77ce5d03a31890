"""Events that apply to records of several kinds."""

from eventlog.events.event import Event


class RecordForgotten(Event, frozen=True):
    """For a handoff, observation, skill or source. A memory has a status, and an event of its own."""

    tag = "record_forgotten"
    texts = ("reason",)

    id: str
    reason: str | None = None
    pruned: bool = False


class RecordRestored(Event, frozen=True):
    tag = "record_restored"

    id: str


class Erased(Event, frozen=True):
    """A record's texts were blanked in the log. `digests` vouches for each blanked event's new form."""

    tag = "erased"

    id: str
    digests: dict[int, str]
    reason: str | None = None
