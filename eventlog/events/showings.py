"""What each agent was shown, by id and version. No query or text is kept."""

from datetime import datetime

from eventlog.events.event import Event, Stored


class Glimpse(Stored, frozen=True, gc=False):
    id: str
    version: int
    is_global: bool = False


class RecordsShown(Event, frozen=True):
    """It is written a moment after the read, so it says itself when that was."""

    tag = "records_shown"
    bookkeeping = True

    via: str  # The operation.
    at: datetime
    after_n: int  # The workspace's last event by then.
    records: tuple[Glimpse, ...]
