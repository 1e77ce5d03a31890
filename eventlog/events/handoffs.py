"""Events of the notes that agents leave for whoever comes next."""

from eventlog.events.event import RecordEvent


class HandoffLeft(RecordEvent, frozen=True):
    """A new note, or the whole new form of one."""

    tag = "handoff_left"
    phrase = "left a handoff note {subject}"
    texts = ("summary", "open_threads", "files", "branch")

    summary: str = ""
    open_threads: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None
    of_one_work: bool = False  # The agent's notes on other work do not replace its threads.


class ThreadsClosed(RecordEvent, frozen=True):
    tag = "threads_closed"
    phrase = "closed threads in {subject}"

    positions: tuple[int, ...]  # Among the note's open threads, since an event quotes no one.
