"""Events that apply to records of several kinds."""

from eventlog.events.event import RecordEvent


class RecordForgotten(RecordEvent, frozen=True):
    """For a handoff, observation, skill or source. A memory has a status, and an event of its own."""

    tag = "record_forgotten"
    phrase = "forgot {subject}"
    texts = ("reason",)

    reason: str | None = None
    pruned: bool = False


class RecordRestored(RecordEvent, frozen=True):
    tag = "record_restored"
    phrase = "restored {subject}"


class Erased(RecordEvent, frozen=True):
    """A record's texts were blanked in the log. `digests` vouches for each blanked event's new form."""

    tag = "erased"
    phrase = "erased the text of {subject}"

    digests: dict[int, str]
    reason: str | None = None
