"""Events of the notes that agents leave for whoever comes next."""

from eventlog.events.event import Event


class HandoffLeft(Event, frozen=True):
    tag = "handoff_left"
    texts = ("summary", "open_threads")

    id: str
    summary: str = ""
    open_threads: tuple[str, ...] = ()
