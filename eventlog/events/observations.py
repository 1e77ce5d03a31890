"""Events of observations: dated findings about a subject."""

from datetime import datetime

from eventlog.events.event import Metadata, RecordEvent


class ObservationLogged(RecordEvent, frozen=True):
    tag = "observation_logged"
    phrase = "logged the observation {subject}"
    texts = ("content", "category", "token", "metadata")

    content: str = ""
    category: str | None = None
    token: str | None = None
    metadata: Metadata | None = None
    run_at: datetime | None = None
    agent_name: str | None = None  # The first observer, where it was imported.
