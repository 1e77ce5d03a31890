"""Events of sources: passages of documents, commits and conversations that recall searches."""

from datetime import datetime
from typing import Literal

from eventlog.events.event import Metadata, RecordEvent
from eventlog.events.memories import Imported

SourceKind = Literal["doc", "commit", "pull_request", "issue", "conversation"]


class SourceStored(RecordEvent, frozen=True):
    """A new passage, or the whole new form of one."""

    tag = "source_stored"
    phrase = "stored the passage {subject}"
    texts = ("title", "text", "ref", "author", "tags", "metadata", "imported")

    kind: SourceKind
    title: str = ""
    text: str = ""
    position: int | None = None
    ref: str | None = None
    author: str | None = None
    occurred_at: datetime | None = None
    tags: tuple[str, ...] = ()
    metadata: Metadata | None = None
    imported: Imported | None = None
