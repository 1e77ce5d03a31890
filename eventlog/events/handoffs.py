"""Events of the notes that agents leave for whoever comes next."""

from eventlog.events.event import RecordEvent


class HandoffLeft(RecordEvent, frozen=True):
    tag = "handoff_left"
    phrase = "left a handoff note {subject}"
    texts = ("summary", "open_threads")

    summary: str = ""
    open_threads: tuple[str, ...] = ()
